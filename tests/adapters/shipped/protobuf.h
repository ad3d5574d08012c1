#pragma once

#include <memory>
#include <vector>

#include "order.pb.h"

struct Ledger {
    shop::Order order;
    std::vector<shop::Item> items;
    std::unique_ptr<google::protobuf::Message> any;
    shop::Item* chosen = nullptr;
};

struct Parts {
    google::protobuf::RepeatedField<int> numbers;
    google::protobuf::RepeatedPtrField<shop::Item> items;
    google::protobuf::Map<std::string, int> counts;
};
