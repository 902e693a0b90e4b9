// A POSIX shell on a board, or on this machine. BusyBox's is enough, and so is Android's.
#pragma once

#include "boards/transport/remote.h"

namespace espalier {

/// Runs a shell `command` in `folder` on this machine, with `variables` added to its environment.
/// What it starts is killed when it ends, when the time is up, and when this process dies.
ProcessResult run_here(const std::string& command, const std::filesystem::path& folder,
                       const std::vector<std::string>& variables, double timeout_s,
                       Observer& observer);

/// Each method throws DeviceError, with the cause, if the connection fails or the time is up;
/// and Interrupted if the observer asks to stop.
class Shell {
public:
    /// An empty `host` is `this_machine`. The references must outlive it.
    Shell(const Profile& profile, const std::string& host, Observer& observer);

    /// With the profile's environment and then `variables`. What it starts is killed when the time
    /// is up, when the connection ends, and when this process dies. `what` names it in messages.
    ProcessResult run(std::string_view what, const std::vector<std::string>& arguments,
                      const std::vector<std::string>& variables = {}, double extra_s = 0) const;

    struct Placed {
        std::string path;
        bool was_there = false;
    };

    /// Puts `bytes` in the board's folder, under a name that is their checksum and `extension`,
    /// unless it is there. The four newest files with that extension are kept.
    Placed place(std::string_view bytes, std::string_view extension,
                 bool even_if_there = false) const;

    /// That of its programs, which may be older than its kernel's. It must be one of the profile's.
    Architecture architecture() const;

    /// Its programs then need another C library than Linux's usual one.
    bool is_android() const;

    bool remote() const { return !host_.empty(); }

    /// "board 'rk3588' at NAME", for messages.
    const std::string& label() const { return label_; }

private:
    ProcessResult run_script(std::string_view what, const std::string& script, double extra_s = 0,
                             std::string_view input = {}) const;

    const Profile& profile_;
    std::string host_;
    Observer& observer_;
    std::string label_;
    std::string folder_;
};

}  // namespace espalier
