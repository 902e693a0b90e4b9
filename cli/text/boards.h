// The results of the commands on boards, for people.
#pragma once

#include "boards/runner/selftest.h"
#include "boards/verdict/verdict.h"

namespace espalier {

std::string time_text(const BoardResult& board);
std::string pack_text(const std::filesystem::path& path, const Pack& pack, std::uint64_t bytes);
std::string selftest_text(std::string_view board, const Selftest& selftest);
std::string devices_text(const std::vector<DeviceInfo>& devices, int chosen);
std::string boards_text(const std::vector<Profile>& profiles);

}  // namespace espalier
