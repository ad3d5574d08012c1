#pragma once

#include <nlohmann/json.hpp>

struct Documents {
    nlohmann::json sorted;
    nlohmann::ordered_json ordered;
    nlohmann::json* chosen = nullptr;
};
