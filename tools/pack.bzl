"""Builds a pack of compiled kernels."""

def _hipjit_pack_impl(ctx):
    if not ctx.attr.targets:
        fail("give at least one target", attr = "targets")
    parts = []
    for index, target in enumerate(ctx.attr.targets):
        part = ctx.actions.declare_file("{}.parts/{}.pack".format(ctx.label.name, index))
        parts.append(part)
        _run(
            ctx,
            ["warm", ctx.file.manifest.path, "--target", target, "--pack", part.path],
            inputs = [ctx.file.manifest] + ctx.files.srcs,
            outputs = [part],
            mnemonic = "HipjitWarm",
            progress_message = "Compiling the kernels of {} for {}".format(ctx.label, target),
        )

    pack = ctx.actions.declare_file(ctx.label.name + ".pack")
    _run(
        ctx,
        ["pack", pack.path] + ["--from=" + part.path for part in parts],
        inputs = parts,
        outputs = [pack],
        mnemonic = "HipjitPack",
    )
    return [DefaultInfo(files = depset([pack]), runfiles = ctx.runfiles(files = [pack]))]

# The shell only silences a success. Arguments reach the command as they are.
_COMMAND = 'log=$(HIPJIT_CACHE_DIR=off HIPJIT_NO_COMPILE= HIPJIT_RECORD= "$@" 2>&1) || { echo "$log" >&2; exit 1; }\n' + \
           'echo "$log" | grep "^hipjit: " >&2 || true'

def _run(ctx, arguments, **kwargs):
    ctx.actions.run_shell(
        command = _COMMAND,
        arguments = [ctx.executable._hipjit.path] + arguments,
        tools = [ctx.executable._hipjit],
        use_default_shell_env = True,  # so that --action_env can choose the compiler
        **kwargs
    )

hipjit_pack = rule(
    implementation = _hipjit_pack_impl,
    doc = "Builds NAME.pack with one action a target, which Bazel's remote cache and remote execution can spread.",
    attrs = {
        "manifest": attr.label(allow_single_file = True, mandatory = True),
        "srcs": attr.label_list(allow_files = True, doc = "The sources and headers that the manifest leads to."),
        "targets": attr.string_list(mandatory = True, doc = "In place of the manifest's."),
        # The command is built once, for the machine that the application is built for, which must be able to run it.
        "_hipjit": attr.label(default = "//tools/command:hipjit", executable = True, cfg = "target"),
    },
)
