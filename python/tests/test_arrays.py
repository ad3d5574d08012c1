import gc
import pickle
import weakref

import numpy as np
import pytest
from conftest import shared_module

import metart

OPENCV = ["-isystem/usr/include/opencv4", "-lopencv_core"]
COUNTING = np.arange(6.0).reshape(2, 3)


@pytest.fixture(scope="module")
def lib():
    header = ["python/tests/cpp/arrays.h", "--config", "python/tests/cpp/arrays.cfg"]
    return shared_module("module", "arrays", *header, "-isystem/usr/include/eigen3", *OPENCV)


def test_a_matrix_lends_its_memory(lib):
    body = lib.eigen.Body()
    inertia = np.asarray(body.inertia)
    assert inertia.tolist() == COUNTING.tolist() and inertia.strides == (8, 16)
    inertia[1, 2] = 50
    assert body.inertia[1, 2] == 50
    assert np.asarray(body.position).tolist() == [1, 2, 3]
    assert np.asarray(body.modes).tolist() == [1 - 1j, 1 - 1j]
    assert np.asarray(body.row(1)).tolist() == [3, 4, 50]
    constant = np.asarray(body.readOnly())
    assert np.shares_memory(constant, inertia) and not constant.flags.writeable
    del body
    gc.collect()
    assert inertia.sum() == 60
    assert np.asarray(lib.eigen.counting(0, 3)).shape == (0, 3)


def test_lent_memory_stays_where_it_is(lib):
    body, grid = lib.eigen.Body(), lib.Grid(2, 2)
    inertia, position, cells = (np.asarray(it) for it in (body.inertia, body.position, grid))
    with pytest.raises(BufferError):
        body.inertia = np.eye(9)
    with pytest.raises(BufferError):
        grid.resize(9, 9)
    body.position = (4, 5, 6)
    grid.fill(7)
    assert position.tolist() == [4, 5, 6] and cells.tolist() == [[7, 7], [7, 7]]
    del inertia
    body.inertia = np.eye(9)
    assert len(body.inertia) == 9


def test_a_matrix_is_indexed_as_in_numpy(lib):
    matrix, body = lib.eigen.counting(2, 3), lib.eigen.Body()
    matrix[0, -1] = 9
    matrix[1, :2] = [7, 8]
    assert (matrix[0, 2], matrix[-1, 0], matrix[:, 1].tolist()) == (9, 7, [1, 8])
    assert [row.tolist() for row in matrix] == [[0, 1, 9], [7, 8, 5]]
    assert repr(matrix).endswith("> {{0.0, 1.0, 9.0}, {7.0, 8.0, 5.0}}")
    body.modes[1] = 2j
    assert list(body.position) == [1, 2, 3] and body.modes[1] == 2j
    for index in [(2, 0), (0, -4), (0, 0, 0)]:
        with pytest.raises(IndexError):
            matrix[index]
    with pytest.raises(TypeError, match="const"):
        body.readOnly()[0, 0] = 1


@pytest.mark.parametrize(
    "array",
    [
        COUNTING,
        COUNTING.T,
        COUNTING[::-1, ::2],
        COUNTING.astype(np.float32),
        COUNTING.astype(np.uint8),
        np.broadcast_to(1.5, (2, 2)),
        np.frombuffer(b"\0" + COUNTING.tobytes(), offset=1).reshape(3, 2),
        np.zeros((0, 4)),
        [[1, 2.5], [3, 4]],
    ],
)
def test_any_array_of_numbers_is_a_matrix(lib, array):
    assert np.array_equal(lib.eigen.same(array), array)


def test_an_array_that_does_not_fit_is_refused(lib):
    assert lib.eigen.total(np.array([1, 2])) == 3 and lib.eigen.first(np.array([2j])) == 2j
    with pytest.raises(OverflowError):
        lib.eigen.total(np.array([2**40]))
    with pytest.raises(TypeError, match="must hold `int`"):
        lib.eigen.total(np.array([1.5]))
    with pytest.raises(TypeError, match=r"shape \(2, 2, 2\)"):
        lib.eigen.same(np.zeros((2, 2, 2)))
    with pytest.raises(TypeError, match=r"shape \(4,\)"):
        lib.eigen.Body().position = np.zeros(4)
    with pytest.raises(TypeError, match="a copy will not do"):
        lib.eigen.grow(COUNTING)


def test_the_shape_and_the_type_choose_an_overload(lib):
    arrays = [COUNTING, np.zeros(4), np.zeros(3), np.zeros(3, np.int32), [1, 2], [0.5, 2]]
    kinds = ["matrix", "vector", "three", "integers", "integers", "vector"]
    assert [lib.eigen.kind(it) for it in arrays] == kinds


def test_a_reference_shares_an_array_or_a_matrix(lib):
    columns, matrix = np.asfortranarray(COUNTING), lib.eigen.counting(2, 3)
    lib.eigen.twice(columns[:, ::2])
    lib.eigen.twice(matrix)
    assert columns.tolist() == [[0, 1, 4], [6, 4, 10]] and matrix[1, 2] == 10
    assert metart.address(lib.eigen.where(columns)) == columns.ctypes.data
    assert lib.eigen.corner(COUNTING) == 2
    body = lib.eigen.Body()
    lib.eigen.clear(body.row(1))
    assert np.asarray(body.inertia).sum() == 3 and lib.eigen.same(body.position)[2, 0] == 3
    columns.flags.writeable = False
    for array in [COUNTING.copy(), columns, np.ones((2, 2), np.float32, order="F"), [[1.0]]]:
        with pytest.raises(TypeError, match="a copy will not do"):
            lib.eigen.twice(array)


def test_a_class_of_ones_own_needs_three_keys(lib):
    assert lib.Grid.widthOf(np.ones((2, 5), np.int64)) == 5
    assert np.asarray(lib.Grid(np.eye(2, dtype=np.int16))).tolist() == [[1, 0], [0, 1]]


def test_an_image_has_its_channels_as_a_dimension(lib):
    image = lib.images.filled(4, 5, 18, 300)  # CV_16UC3
    pixels = np.asarray(lib.images.middle(image))
    assert (pixels.shape, pixels.strides, pixels.dtype) == ((2, 2, 3), (30, 6, 2), np.uint16)
    pixels[0, 0, 2] = 7
    assert image[1, 1].tolist() == [300, 300, 7] and image[1, 1, 2] == 7
    assert np.asarray(lib.cv.Mat()).size == 0
    with pytest.raises(metart.Error, match="type of these elements"):
        np.asarray(lib.images.filled(1, 1, 7, 0))  # CV_16F


def test_an_array_outlives_the_images_use_of_its_memory(lib):
    image = lib.images.filled(100, 100, 0, 3)
    pixels = np.asarray(image)
    lib.images.copy(np.zeros((2, 2)), image)
    assert pixels.sum() == 30000 and np.asarray(image).shape == (2, 2)


def test_an_image_keeps_the_array_that_it_shares(lib):
    album, array = lib.images.Album(), np.full((4, 4), 5, np.uint8)
    alive = weakref.ref(array)
    album.keep(array)
    middle = lib.images.middle(array)
    array[1, 1] = 9
    del array
    gc.collect()
    assert album.cover[1, 1] == 9 and pickle.loads(pickle.dumps(album)).cover[1, 1] == 9
    album.cover = np.zeros((1, 1))
    gc.collect()
    assert middle[0, 0] == 9 and alive() is not None
    del middle, album
    gc.collect()
    assert alive() is None


def test_input_and_output_arrays(lib):
    source, target = np.arange(12, dtype=np.float32).reshape(2, 2, 3), np.zeros((2, 2, 3), "f")
    assert lib.images.typeOf(source) == 21 and lib.images.typeOf(COUNTING.T) == 6
    lib.images.copy(source[::-1, :, ::-1], target)
    assert np.array_equal(target, source[::-1, :, ::-1])
    album = lib.images.Album()
    album.weights = COUNTING.astype(np.float32)
    assert album.weights[1, 2] == 5
    with pytest.raises(TypeError, match="its result is lost"):
        lib.images.copy(source, np.zeros((9, 9), np.float32))
    with pytest.raises(TypeError, match="a copy will not do"):
        lib.images.copy(source, target[:, ::-1])
    with pytest.raises(TypeError, match="must hold"):
        lib.images.typeOf(np.array([2, 3, 0]))


def test_opencv_blurs_from_one_array_to_another():
    names = ["cv::blur", "cv::Mat", "cv::Size_<int>", "cv::_InputArray", "cv::_OutputArray", "CV_*"]
    only = [f"--only={it}" for it in names]
    lib = shared_module("module", "blur", "opencv2/imgproc.hpp", "-lopencv_imgproc", *only, *OPENCV)
    image, blurred = np.zeros((5, 5, 3), np.uint8), np.zeros((5, 5, 3), np.uint8)
    image[2, 2] = 90
    lib.cv.blur(image, blurred, (3, 3))
    assert (blurred[1:4, 1:4] == 10).all() and blurred.sum() == 270
    made = lib.cv.Mat()
    lib.cv.blur(image, made, (3, 3))
    assert np.array_equal(made, blurred) and lib.CV_8UC3 == 16


def test_a_vector_of_plain_structs_is_a_record_array(lib):
    cloud = lib.records.Cloud()
    particles = np.asarray(cloud.particles)
    assert particles.dtype.names == ("x", "y", "charge", "mass", "cell")
    particles["mass"] *= [1, 2, 3]
    particles["cell"][1] = [4, 5, 6]
    assert cloud.particles[2].mass == 3 and list(cloud.particles[1].cell) == [4, 5, 6]
    assert np.asarray(lib.records.diagonal())["y"].tolist() == [1, 2]
    with pytest.raises(TypeError):
        memoryview(cloud.names)


def test_a_record_array_is_a_vector_or_a_pointer(lib):
    places = np.array([(1, 2), (3, 4)], [("x", "f4"), ("y", "f4")])
    lib.records.shift(places, 2)
    assert lib.records.lastX(places) == 13
    assert lib.records.lastX(np.array([(1, 2)], [("y", "f8"), ("x", "i2")])) == 2
    with pytest.raises(TypeError, match="not those of"):
        lib.records.lastX(np.zeros(1, [("x", "f4"), ("z", "f4")]))


def test_a_vector_of_fixed_vectors_has_two_dimensions(lib):
    body = lib.eigen.Body()
    body.path = COUNTING
    assert np.array_equal(body.path, COUNTING) and body.path[1][2] == 5
