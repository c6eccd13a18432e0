// Ranks that disagree would wait for each other forever, or train on nonsense. All of them call
// these checks together, and those that differ from the first fail.
#pragma once

#include <string>
#include <string_view>

#include "training/network.h"

namespace fg::training {

/// `things` is a plural for the message, such as "data".
void require_same(std::string_view things, const std::string& fingerprint);
void require_same(std::string_view things, const Network& network, const std::vector<Role>& roles);

/// Hosts may differ in their threads, their instruction sets and the paths of their files.
void require_same_options(const std::string& model, Settings given);

}  // namespace fg::training
