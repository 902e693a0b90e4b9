#include "boards/transport/shell.h"

#include <algorithm>

#include "base/cache_folder.h"
#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"

namespace espalier {
namespace {

/// Runs "$@", and kills its process group if stdin ends first, and whatever is left of it after.
/// The shell is that group's leader.
constexpr std::string_view watched =
    R"(exec 3<&0; "$@" </dev/null 3<&- & job=$!; )"
    R"({ read -r line <&3; kill -9 -$$ || kill -9 $job; } >/dev/null 2>&1 & watcher=$!; )"
    R"(wait $job; status=$?; kill -9 $watcher; wait $watcher 2>/dev/null; )"
    R"(trap '' TERM; kill -TERM -$$ 2>/dev/null; exit $status)";

/// A login may print other things.
bool has_line(const std::string& text, std::string_view line) {
    return text.find(fmt::format("espalier: {}\n", line)) != std::string::npos;
}

std::string folder_for(const Profile& profile, bool remote) {
    std::string folder = profile.folder;
    if (!remote) {
        const std::filesystem::path cache = default_cache_folder();
        if (cache.empty())
            throw StorageError(
                "there is no cache folder for the board's files\n  set ESPALIER_CACHE to one");
        folder = (cache / "board").string();
    } else if (folder.starts_with("~/")) {
        folder.erase(0, 2);
    }
    return folder.starts_with('/') ? folder : "./" + folder;
}

}  // namespace

ProcessResult run_here(const std::string& command, const std::filesystem::path& folder,
                       const std::vector<std::string>& variables, double timeout_s,
                       Observer& observer) {
    std::string script = fmt::format("cd {} || exit; ", shell_quote(folder.string()));
    for (const std::string& variable : variables)
        script += fmt::format("export {}; ", shell_quote(variable));
    script += fmt::format("set -- sh -c {}; {}", shell_quote(command), watched);
    return run_process({"sh", "-c", script}, timeout_s, {}, false, observer);
}

Shell::Shell(const Profile& profile, const std::string& host, Observer& observer)
    : profile_(profile),
      host_(host == this_machine ? "" : host),
      observer_(observer),
      label_(fmt::format("board '{}'{}{}", profile.name, host.empty() ? "" : " at ", host)),
      folder_(folder_for(profile, !host_.empty())) {}

ProcessResult Shell::run_script(std::string_view what, const std::string& script, double extra_s,
                                std::string_view input) const {
    const double limit_s = profile_.timing.timeout_s + extra_s;
    auto [result, is_cut] =
        remote() ? run_remotely(profile_.transport, host_, script, limit_s, input, observer_)
                 : RemoteResult{run_process({"sh", "-c", script}, limit_s, input, !input.empty(),
                                            observer_)};
    if (is_cut) {
        throw DeviceError(
            "{}: the {} connection failed during {}{}\n  check that the board is up, and that "
            "`{} true` works with no prompt",
            label_, transport_names.of(profile_.transport), what, quote_tail(result.err),
            login_command(profile_.transport, host_));
    }
    if (result.timed_out) {
        throw DeviceError(
            "{}: {} timed out after {:g} s, and was stopped{}\n  if it is slow and not hung, raise "
            "--timeout",
            label_, what, limit_s, quote_tail(result.err));
    }
    return std::move(result);
}

ProcessResult Shell::run(std::string_view what, const std::vector<std::string>& arguments,
                         const std::vector<std::string>& variables, double extra_s) const {
    // A board whose home is read-only has another `folder`, which must then hold the kernels too.
    std::string script =
        remote() ? fmt::format("[ -n \"$ESPALIER_CACHE\" ] || export ESPALIER_CACHE={}; ",
                               shell_quote(folder_))
                 : "";
    for (const auto* list : {&profile_.environment, &variables}) {
        for (const std::string& variable : *list)
            script += fmt::format("export {}; ", shell_quote(variable));
    }
    script += "set --";
    for (const std::string& argument : arguments) script += " " + shell_quote(argument);
    return run_script(what, fmt::format("{}; {}", script, watched), extra_s);
}

Shell::Placed Shell::place(std::string_view bytes, std::string_view extension,
                           bool even_if_there) const {
    const std::string name = fmt::format("espalier-{:016x}{}", hash_bytes(bytes), extension);
    const std::string path = fmt::format("{}/{}", folder_, name);
    const auto is_whole = [&](std::string_view file) {
        return fmt::format("[ -f {0} ] && [ $(wc -c <{0}) -eq {1} ]", file, bytes.size());
    };
    const std::string enter = fmt::format("mkdir -p {0} && cd {0} || exit 1", shell_quote(folder_));
    const std::string look =
        fmt::format("{}; {} && touch {} && echo espalier: there", enter, is_whole(name), name);
    if (!even_if_there && has_line(run_script("a look at its files", look).out, "there"))
        return {path, true};

    if (!host_.empty())
        observer_.note(
            fmt::format("sending {} ({}) to {}", name, format_bytes(bytes.size()), host_));
    const ProcessResult sent =
        run_script("the copy of " + name,
                   fmt::format("{0}; ls -t espalier-*{1} 2>/dev/null | tail -n +4 | while read -r "
                               "old; do rm -f \"$old\"; done; "
                               "part={2}.$$; cat >$part && {3} && chmod +x $part && mv -f $part "
                               "{2} || {{ rm -f $part; exit 1; }}",
                               enter, extension, name, is_whole("$part")),
                   0, bytes);
    if (sent.status != 0) {
        throw DeviceError(
            "{}: cannot write {} to {}{}\n  free some space there, or name another {}", label_,
            format_bytes(bytes.size()), folder_, quote_tail(sent.err),
            remote() ? "`folder` in the profile" : "folder in ESPALIER_CACHE");
    }
    return {path};
}

Architecture Shell::architecture() const {
    const ProcessResult found =
        run_script("the login",
                   "machine=$(uname -m); echo \"it runs on $machine\"; case $machine in "
                   "x86_64) echo espalier: x86_64;; "
                   "aarch64|arm*) if [ -e /lib/ld-linux-armhf.so.3 ] && [ ! -e "
                   "/lib/ld-linux-aarch64.so.1 ] || [ $machine != aarch64 ]; "
                   "then echo espalier: armhf; else echo espalier: aarch64; fi;; esac");
    for (const std::string_view name : architecture_names.words) {
        if (!has_line(found.out, name)) continue;
        const std::vector<Architecture>& wanted = profile_.architectures;
        const Architecture its = architecture_names.parse(name);
        if (wanted.empty() || std::ranges::count(wanted, its) > 0) return its;
        throw DeviceError(
            "{}: it is {}, and the profile is for {}\n  check --host, or use --board linux", label_,
            name, architecture_names.of(wanted[0]));
    }
    if (found.status != 0) {
        throw DeviceError(
            "{}: no shell could be started{}\n  check that ssh is installed, and any ESPALIER_SSH",
            label_, quote_tail(found.err));
    }
    throw DeviceError(
        "{}: it is not known to be x86-64 or ARM Linux{}\n  check that `{} uname -m` works; "
        "for another processor, give --toolchain or --runner",
        label_, quote_tail(found.out + found.err), login_command(profile_.transport, host_));
}

bool Shell::is_android() const {
    return profile_.transport == Transport::adb &&
           run_script("the login", "command -v getprop").status == 0;
}

}  // namespace espalier
