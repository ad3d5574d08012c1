// Classes that hold Eigen's matrices.
#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <vector>

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Labelled : Eigen::VectorXd {
    int label = 0;
};

struct Dense {
    Eigen::MatrixXd matrix;
    Eigen::VectorXd vector;
    RowMatrix rows;
    Eigen::ArrayXXcf spectrum;
    Eigen::Matrix<int, 2, Eigen::Dynamic> pairs;
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, 4, 4> bounded;
    Eigen::Matrix4d fixed = Eigen::Matrix4d::Zero();
    std::vector<Eigen::Vector4d> corners;
    Labelled labelled;
    const double* chosen = nullptr;
};

struct Sparse {
    Eigen::SparseMatrix<double> compressed;
    Eigen::SparseMatrix<float, Eigen::RowMajor> growing;
    Eigen::SparseVector<double> vector;
};

struct ByColumns {
    Eigen::MatrixXd values;
};
struct ByRows {
    RowMatrix values;
};
