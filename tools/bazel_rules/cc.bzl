"""C++ targets that carry their own language flags, since a consumer does not inherit .bazelrc."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

COPTS = [
    "-std=c++20",
    "-fno-semantic-interposition",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
]

# For what is installed, which must not depend on one release of Boost. It comes before the shared libraries, which are
# then not needed. That code can be part of a shared library only if its symbols are not exported.
STATIC_BOOST = [
    "-Wl,--as-needed,--exclude-libs,libboost_context.a:libboost_serialization.a",
    "-l:libboost_context.a",
    "-l:libboost_serialization.a",
]

def hipjit_library(name, copts = [], **kwargs):
    cc_library(name = name, copts = COPTS + copts, linkstatic = True, **kwargs)

def unity_library(name, srcs, apart = [], copts = [], **kwargs):
    """A library that compiles its .cc files as one translation unit.

    Most of a small file's compile goes to the standard library's headers and templates, and this pays for those once.

    Args:
      name: the library.
      srcs: its .cc files.
      apart: folders that are each a unit of their own, with their subfolders. They keep the units small.
      copts: added to ours.
      **kwargs: passed to cc_library.
    """
    by_unit = {}
    for file in srcs:
        folders = [folder for folder in apart if file.startswith(folder + "/")]
        unit = "unity/{}/{}.cc".format(name, (folders + [name])[0].replace("/", "_"))
        by_unit.setdefault(unit, []).append(native.package_name() + "/" + file)
    for unit, paths in by_unit.items():
        native.genrule(name = unit + "_rule", outs = [unit], cmd = "printf '#include \"%s\"\\n' {} >$@".format(" ".join(paths)))

    # GCC takes an included file for a header, and warns of its private types. Clang does not know that warning.
    quiet = ["-Wno-subobject-linkage", "-Wno-unknown-warning-option"]
    hipjit_library(name = name, srcs = by_unit.keys(), textual_hdrs = srcs, copts = quiet + copts, **kwargs)

def hipjit_binary(name, copts = [], **kwargs):
    cc_binary(name = name, copts = COPTS + copts, **kwargs)

# Optimising a test takes longer than it saves.
UNOPTIMISED = ["-O0", "-U_FORTIFY_SOURCE"]

def hipjit_test(name, srcs, deps, copts = [], **kwargs):
    unity_library(
        name = name + "_cases",
        testonly = True,
        srcs = [file for file in srcs if file.endswith(".cc")],
        hdrs = [file for file in srcs if file.endswith(".h")],
        copts = UNOPTIMISED + copts,
        deps = deps,
        alwayslink = True,
    )
    cc_test(name = name, deps = [name + "_cases"], timeout = "long", **kwargs)

def embedded_data(name, cmd, srcs, **kwargs):
    """A library whose symbols hipjit_NAME_begin and hipjit_NAME_end enclose a generated file.

    Args:
      name: the library, and the middle of its symbols' names.
      cmd: a genrule command that writes the file to `$@`.
      srcs: the command's inputs.
      **kwargs: passed to cc_library.
    """
    native.genrule(name = name + "_data", srcs = srcs, outs = [name + ".inc"], cmd = cmd)
    symbol = "hipjit_" + name
    lines = [
        ".section .rodata",
        ".global {0}_begin, {0}_end".format(symbol),
        ".hidden {0}_begin, {0}_end".format(symbol),
        symbol + "_begin:",
        '.incbin "$(location {}.inc)"'.format(name),
        symbol + "_end:",
        '.section .note.GNU-stack,"",%progbits',
    ]

    # Bazel does not see that .incbin reads the file, so the assembly carries its digest and changes with it.
    native.genrule(
        name = name + "_assembly",
        srcs = [name + ".inc"],
        outs = [name + ".S"],
        cmd = "printf '%s\\n' \"/* $$(sha256sum <$<) */\" " + " ".join(["'{}'".format(line) for line in lines]) + " >$@",
    )
    cc_library(name = name, srcs = [name + ".S", name + ".inc"], linkstatic = True, **kwargs)
