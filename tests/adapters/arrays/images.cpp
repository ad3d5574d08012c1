// OpenCV's images in streams.

#include "images.h"

#include <opencv2/core.hpp>

#include "two_runs.h"

static cv::Mat gradient(int rows, int cols) {
    cv::Mat image(rows, cols, CV_8UC3);
    for (size_t at = 0; at < image.total() * 3; ++at) image.data[at] = static_cast<unsigned char>(at * 7);
    return image;
}

TEST_CASE("empty images keep their types") {
    auto fill = [](Camera& it) { it.frame.create(0, 4, CV_16SC2), it.other = gradient(2, 2), it.other.release(); };
    acrossRuns<Camera>("empty", fill, [](Camera& it) {
        CHECK(it.face.dims == 0 && it.frame.cols == 4 && it.frame.type() == CV_16SC2 && it.frame.empty());
        CHECK(it.other.empty() && it.kernel.type() == CV_32F && !it.lens);
    });
}

TEST_CASE("views of one image share it, with the right count") {
    auto fill = [](Camera& it) {
        it.frame = gradient(40, 50);
        it.face = it.frame(cv::Rect(5, 10, 20, 8));
        it.green = it.frame.reshape(1, 2000).col(1);
        it.history = {it.frame, it.frame.clone()};
        it.other = cv::Mat(std::vector<int>{2, 3, 4}, CV_64F, cv::Scalar(0.5));
        it.kernel = cv::Mat_<float>::eye(3, 3);
        it.sameLens = it.lens = cv::makePtr<Lens>();
    };
    acrossRuns<Camera>("views", fill, [](Camera& it) {
        CHECK(cv::norm(it.frame, gradient(40, 50)) == 0 && cv::norm(it.history[1], it.frame) == 0);
        CHECK(it.face.data == it.frame.ptr(10, 5) && it.face.isSubmatrix() && !it.face.isContinuous());
        CHECK(it.green.ptr(3) == it.frame.data + 10 && it.history[0].data == it.frame.data);
        CHECK(it.frame.u->refcount == 4 && it.history[1].u->refcount == 1);
        CHECK(it.other.dims == 3 && it.other.at<double>(1, 2, 3) == 0.5 && it.kernel(2, 2) == 1);
        CHECK(it.lens.get() == it.sameLens.get() && it.lens.use_count() == 2);
        it.frame.push_back(gradient(1, 50));
        CHECK(it.frame.rows == 41);
    });
}

TEST_CASE("a view that has outlived its image still knows its place") {
    auto fill = [](Camera& it) { it.face = gradient(40, 50)(cv::Rect(5, 10, 20, 8)); };
    acrossRuns<Camera>("view", fill, [](Camera& it) {
        CHECK(cv::norm(it.face.adjustROI(99, 99, 99, 99), gradient(40, 50)) == 0);
    });
}

TEST_CASE("an image over another member is refused") {
    Wrapper wrapper{{1, 2, 3, 4}, {}};
    wrapper.image = cv::Mat(2, 2, CV_8U, wrapper.pixels.data());
    CHECK(has(errorOf([&] { ustream::dump(wrapper); }).what(), "does not own its pixels"));
}
