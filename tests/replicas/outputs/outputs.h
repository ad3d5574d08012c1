// Out-parameters that a replica cannot give back.
#include <vector>

struct Job { int id = 0; };

struct Tally {
    Tally() = default;
    Tally& operator=(const Tally&) = delete;
    int count = 0;
};

struct Queue {
    std::vector<Job> jobs{{1}};
    void list(std::vector<Job*>& out) { out = {&jobs[0]}; }
    void first(Job** out) { *out = &jobs[0]; }
    void read(Tally& tally) { jobs[0].id = tally.count; }
    void count(Tally& tally) { tally.count = jobs.size(); }
};
