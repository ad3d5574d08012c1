// The classes of real libraries that need rules, or that are used from C++.
#pragma once

#include <LinearMath/btAlignedObjectArray.h>
#include <LinearMath/btVector3.h>
#include <box2d/b2_dynamic_tree.h>
#include <json/value.h>

#include <string>

struct Held {
    b2DynamicTree tree;
    btAlignedObjectArray<btVector3> points;
    btAlignedObjectArray<btAlignedObjectArray<int>> faces;
    Json::Value settings;
    std::string name;
};
