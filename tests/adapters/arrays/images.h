// Classes that hold OpenCV's images.
#pragma once

#include <memory>
#include <opencv2/core/mat.hpp>
#include <vector>

struct Lens {
    double focus = 0;
};

struct Camera {
    cv::Mat face, frame, green, other;
    cv::Mat_<float> kernel;
    std::vector<cv::Mat> history;
    cv::Ptr<Lens> lens;
    std::shared_ptr<Lens> sameLens;
};

struct Wrapper {
    std::vector<unsigned char> pixels;
    cv::Mat image;
};
