// A later release of a class in ../depot.
struct Depot {
    long total = 0;
};
