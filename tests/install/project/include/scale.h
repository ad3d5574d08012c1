#pragma once

struct Scale {
    static constexpr int factor = 6;
};
