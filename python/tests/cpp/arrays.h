// Functions and classes that take and give arrays: Eigen's, OpenCV's, a hand-made one, and vectors of structs.
#pragma once

#include <Eigen/Core>
#include <array>
#include <complex>
#include <opencv2/core/mat.hpp>
#include <string>
#include <vector>

namespace eigen {

inline Eigen::MatrixXd counting(int rows, int cols) {
    Eigen::MatrixXd matrix(rows, cols);
    for (int at = 0; at < rows * cols; ++at) matrix(at / cols, at % cols) = at;
    return matrix;
}
inline Eigen::MatrixXd same(const Eigen::MatrixXd& matrix) { return matrix; }
inline int total(Eigen::VectorXi vector) { return vector.sum(); }
inline std::complex<double> first(const Eigen::VectorXcd& vector) { return vector[0]; }
inline void grow(Eigen::MatrixXd& matrix) { matrix.resize(9, 9); }
inline void twice(Eigen::Ref<Eigen::MatrixXd> matrix) { matrix *= 2; }
inline const void* where(const Eigen::Ref<const Eigen::MatrixXd>& matrix) { return matrix.data(); }
inline double corner(Eigen::Ref<const Eigen::MatrixXd> matrix) { return matrix(0, matrix.cols() - 1); }
inline void clear(Eigen::Map<Eigen::VectorXd, 0, Eigen::InnerStride<>> vector) { vector.setZero(); }

inline std::string kind(const Eigen::MatrixXd&) { return "matrix"; }
inline std::string kind(const Eigen::VectorXd&) { return "vector"; }
inline std::string kind(const Eigen::Vector3d&) { return "three"; }
inline std::string kind(const Eigen::VectorXi&) { return "integers"; }

struct Body {
    Eigen::MatrixXd inertia = counting(2, 3);
    Eigen::Vector3d position{1, 2, 3};
    Eigen::VectorXcd modes = Eigen::VectorXcd::Constant(2, {1, -1});
    std::vector<Eigen::Vector3d> path;
    const Eigen::MatrixXd& readOnly() const { return inertia; }
    Eigen::MatrixXd::RowXpr row(int index) { return inertia.row(index); }
};

}  // namespace eigen

namespace images {

inline cv::Mat filled(int rows, int cols, int type, double value) { return cv::Mat(rows, cols, type, cv::Scalar::all(value)); }
inline cv::Mat middle(const cv::Mat& image) { return image(cv::Rect(1, 1, 2, 2)); }
inline int typeOf(cv::InputArray image) { return image.type(); }
inline void copy(cv::InputArray from, cv::OutputArray to) { from.copyTo(to); }

struct Album {
    cv::Mat cover;
    cv::Mat_<float> weights;
    void keep(const cv::Mat& image) { cover = image; }
};

}  // namespace images

class Grid {
public:
    explicit Grid(long height = 0, long width = 0) : height_(height), width_(width), cells_(height * width) {}
    void resize(long height, long width) { *this = Grid(height, width); }
    void fill(short value) { cells_.assign(cells_.size(), value); }
    static long widthOf(const Grid& grid) { return grid.width_; }

private:
    long height_, width_;
    std::vector<short> cells_;
};

namespace records {

enum class Charge : signed char { negative = -1, positive = 1 };
struct Place {
    float x = 0, y = 0;
};
struct Particle : Place {
    Charge charge = Charge::positive;
    double mass = 1;
    std::array<short, 3> cell{};
};
struct Named {
    std::string name;
};
struct Cloud {
    std::vector<Particle> particles{3};
    std::vector<Named> names{1};
};

inline std::vector<Place> diagonal() { return {{1, 1}, {2, 2}}; }
inline float lastX(const std::vector<Place>& places) { return places.back().x; }
inline void shift(Place* places, int count) {
    while (count--) places[count].x += 10;
}

}  // namespace records
