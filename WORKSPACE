workspace(name = "hipjit")

load("//third_party:deps.bzl", "hipjit_deps", "hipjit_dev_deps")
load("//third_party:offline.bzl", "offline_rule_sets")

hipjit_deps()

hipjit_dev_deps()

offline_rule_sets()
