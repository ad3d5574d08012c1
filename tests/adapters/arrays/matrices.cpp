// Eigen's matrices in streams.

#include "matrices.h"

#include "two_runs.h"

static Eigen::MatrixXd counting(int rows, int cols) {
    return Eigen::MatrixXd::NullaryExpr(rows, cols, [](Eigen::Index row, Eigen::Index col) { return row * 100.0 + col; });
}

TEST_CASE("empty matrices keep their shapes") {
    acrossRuns<Dense>("empty", [](Dense& it) { it.rows.resize(0, 5); }, [](Dense& it) {
        CHECK(it.matrix.size() == 0 && it.rows.rows() == 0 && it.rows.cols() == 5 && it.pairs.rows() == 2);
    });
    acrossRuns<Sparse>("none", [](Sparse& it) { it.growing.resize(3, 0); }, [](Sparse& it) {
        CHECK(it.compressed.size() == 0 && it.growing.rows() == 3 && it.vector.nonZeros() == 0);
    });
}

TEST_CASE("dense matrices come back aligned, with a pointer into one") {
    auto fill = [](Dense& it) {
        it.matrix = counting(70, 30), it.vector = counting(5, 1), it.rows = counting(2, 3);
        it.spectrum.setConstant(2, 2, {1, -2});
        it.pairs.setConstant(2, 3, 7);
        it.bounded = counting(3, 2), it.fixed = counting(4, 4);
        it.corners.assign(3, Eigen::Vector4d(1, 2, 3, 4));
        it.labelled.setOnes(3), it.labelled.label = 9;
        it.chosen = &it.matrix(4, 7);
    };
    acrossRuns<Dense>("dense", fill, [](Dense& it) {
        CHECK(it.matrix == counting(70, 30) && it.vector == counting(5, 1) && it.rows == counting(2, 3));
        CHECK(it.spectrum(1, 1) == std::complex<float>(1, -2) && it.pairs.cols() == 3 && it.pairs.sum() == 42);
        CHECK(it.bounded == counting(3, 2) && it.fixed == counting(4, 4));
        CHECK(it.corners.size() == 3 && it.corners[2].sum() == 10);
        CHECK(it.labelled.sum() == 3 && it.labelled.label == 9 && it.chosen == &it.matrix(4, 7));
        for (const void* data : {it.matrix.data(), it.fixed.data(), it.corners[0].data()})
            CHECK(std::uintptr_t(data) % EIGEN_MAX_ALIGN_BYTES == 0);
        it.matrix.conservativeResize(100, 100);
    });
}

TEST_CASE("sparse matrices keep their entries, and can still grow") {
    auto fill = [](Sparse& it) {
        it.compressed = counting(4, 3).sparseView();
        it.growing.resize(50, 60);
        it.growing.insert(7, 8) = 1.5f, it.growing.insert(7, 2) = 0, it.growing.insert(49, 59) = -1;
        it.vector.resize(1000);
        it.vector.insert(999) = 4;
    };
    acrossRuns<Sparse>("sparse", fill, [](Sparse& it) {
        CHECK(it.compressed.isCompressed() && it.compressed.toDense() == counting(4, 3));
        CHECK(!it.growing.isCompressed() && it.growing.nonZeros() == 3 && it.growing.coeff(7, 8) == 1.5f);
        it.growing.insert(7, 5) = 2;
        CHECK(it.growing.sum() == 2.5f && it.vector.size() == 1000 && it.vector.coeff(999) == 4);
    });
}

TEST_CASE("a matrix does not load into the other storage order") {
    const std::string bytes = ustream::dump(ByColumns{counting(2, 3)});
    CHECK(has(errorOf([&] { delete ustream::load<ByRows>(bytes); }).what(), "the other storage order"));
}
