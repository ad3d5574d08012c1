#pragma once

#include <boost/multi_index/composite_key.hpp>
#include <boost/multi_index/hashed_index.hpp>
#include <boost/multi_index/identity.hpp>
#include <boost/multi_index/member.hpp>
#include <boost/multi_index/ordered_index.hpp>
#include <boost/multi_index/random_access_index.hpp>
#include <boost/multi_index/ranked_index.hpp>
#include <boost/multi_index/sequenced_index.hpp>
#include <boost/multi_index_container.hpp>

#include "elements.h"

namespace mi = boost::multi_index;

struct Job {
    int id, priority;
    std::string owner;
    bool operator==(const Job& other) const { return id == other.id && priority == other.priority && owner == other.owner; }
};
using Id = mi::member<Job, int, &Job::id>;
using Priority = mi::member<Job, int, &Job::priority>;
using Owner = mi::member<Job, std::string, &Job::owner>;

struct Queue {
    boost::multi_index_container<Job, mi::indexed_by<mi::hashed_unique<Id>, mi::ordered_non_unique<Priority>, mi::ranked_non_unique<Owner>,
                                                     mi::ordered_non_unique<mi::composite_key<Job, Owner, Priority>>, mi::random_access<>>> jobs;
    const Job* running = nullptr;
};

struct Recent {
    boost::multi_index_container<std::shared_ptr<Job>, mi::indexed_by<mi::sequenced<>, mi::ordered_non_unique<Priority>>> jobs;
    std::shared_ptr<Job> newest;
};

struct Directed {
    boost::multi_index_container<int, mi::indexed_by<mi::sequenced<>, mi::ordered_unique<mi::identity<int>, Direction>>> numbers;
};
