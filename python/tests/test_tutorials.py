"""What the opening pages of template libraries' tutorials do, with no shim and no class.cfg.

`scripts/test templates` runs those that are marked as slow.
"""

import functools
import math
import os

import numpy
import pytest

import metart

# Optimising takes half of the compiler's time.
build = functools.partial(metart.build, flags="-O0")


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if "METART_CACHE" not in os.environ:
            patch.setenv("METART_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def eigen():
    return build("Eigen/Dense", include_dirs="/usr/include/eigen3").Eigen


def test_eigen_first_program(eigen):
    m = eigen.MatrixXd(2, 2)
    m[0, 0], m[1, 0], m[0, 1] = 3, 2.5, -1
    m[1, 1] = m(1, 0) + m(0, 1)
    assert str(m) == "  3  -1\n2.5 1.5"
    square = eigen.MatrixXd(m * m)
    assert numpy.asarray(square).tolist() == [[6.5, -4.5], [11.25, -0.25]]


def test_eigen_matrices_and_vectors(eigen):
    m = eigen.MatrixXd.Random(3, 3)
    m = eigen.MatrixXd((m + eigen.MatrixXd.Constant(3, 3, 1.2)) * 50)
    v = eigen.VectorXd([1, 2, 3])
    assert numpy.allclose(eigen.VectorXd(m * v), numpy.asarray(m) @ [1, 2, 3])

    m = eigen.Matrix3d([[1, 2, 3], [4, 5, 6], [7, 8, 10]])
    v, w = eigen.Vector3d(1, 2, 3), eigen.Vector3d(0, 1, 2)
    assert (m.rows(), m.trace(), v.dot(w)) == (3, 16, 8)
    assert list(v.cross(w)) == [1, -2, 1]
    assert numpy.allclose(m.inverse().eval(), numpy.linalg.inv(m))
    assert str(m.transpose()).split()[:3] == ["1", "4", "7"]
    m += m
    assert m.block[2, 2](1, 1).sum() == 58


@pytest.mark.slow
def test_eigen_solves_a_system(eigen):
    a = eigen.Matrix3f([[1, 2, 3], [4, 5, 6], [7, 8, 10]])
    x = eigen.Vector3f(a.colPivHouseholderQr().solve(eigen.Vector3f(3, 3, 4)))
    assert numpy.allclose(x, [-2, 1, 1], atol=1e-4)


def test_glm_camera():
    glm = build(["glm/glm.hpp", "glm/gtc/matrix_transform.hpp"]).glm
    projection = glm.perspective["float"](glm.pi[float]() * 0.25, 4 / 3, 0.1, 100)
    view = glm.translate(glm.mat4(1), glm.vec3(0, 0, -5))
    view = glm.rotate(view, glm.radians(90.0), glm.vec3(0, 1, 0))
    model = glm.scale(glm.mat4(1), glm.vec3(0.5))
    corner = projection * view * model * glm.vec4(2, 2, 0, 1)
    assert (corner.y, corner.w) == pytest.approx((1 / math.tan(math.pi / 8), 6))
    assert glm.dot(glm.vec3(1, 2, 3) * 2.0, glm.vec3(4, 5, 6)) == 64


def test_nlohmann_json():
    json = build("nlohmann/json.hpp").nlohmann.json
    j = json()
    j["pi"] = 3.141
    j["name"] = "Niels"
    j["answer"]["everything"] = 42
    j["list"] = [1, 0, 2]
    assert j.dump() == '{"answer":{"everything":42},"list":[1,0,2],"name":"Niels","pi":3.141}'
    assert j["answer"]["everything"].get[int]() == 42


@pytest.mark.slow
def test_nlohmann_json_as_a_container():
    json = build("nlohmann/json.hpp").nlohmann.json
    j = json.parse('{"happy": true, "list": [1, 2]}')
    j["nothing"] = None
    j["object"] = {"currency": "USD", "value": 42.99}
    j["list"].push_back("three")
    assert [str(item) for item in j["list"]] == ["1", "2", '"three"']
    assert (len(j), "happy" in j, j.value("absent", 7)) == (4, True, 7)
    assert j["object"] == json({"value": 42.99, "currency": "USD"})
    assert j["object"]["currency"] == "USD"
    assert [it.key() for it in j["object"].items()] == ["currency", "value"]
    with pytest.raises(metart.CppError, match="parse error"):
        json.parse("{")


def test_yaml_cpp():
    yaml = build("yaml-cpp/yaml.h", ["yaml-cpp"]).YAML
    config = yaml.Load("{username: ada, primes: [2, 3, 5]}")
    assert config["username"].as_[str]() == "ada"
    assert [it.as_[int]() for it in config["primes"]] == [2, 3, 5]
    assert not config["lastLogin"]
    config["lastLogin"] = 2024
    config["primes"].push_back(7)
    assert yaml.Dump(config) == "{username: ada, primes: [2, 3, 5, 7], lastLogin: 2024}"


def test_quantlib_prices_a_european_option():
    headers = [
        "ql/exercise.hpp",
        "ql/instruments/vanillaoption.hpp",
        "ql/pricingengines/vanilla/analyticeuropeanengine.hpp",
        "ql/quotes/simplequote.hpp",
        "ql/termstructures/volatility/equityfx/blackconstantvol.hpp",
        "ql/termstructures/yield/flatforward.hpp",
        "ql/time/calendars/target.hpp",
        "ql/time/daycounters/actual365fixed.hpp",
    ]
    ql = build(headers, ["QuantLib"]).QuantLib
    today, days = ql.Date(15, ql.May, 2023), ql.Actual365Fixed()
    metart.assign(ql.Settings.instance().evaluationDate(), today)
    spot = ql.SimpleQuote(36)
    process = ql.BlackScholesMertonProcess(
        ql.Handle[ql.Quote](spot),
        ql.Handle[ql.YieldTermStructure](ql.FlatForward(today, 0.0, days)),
        ql.Handle[ql.YieldTermStructure](ql.FlatForward(today, 0.06, days)),
        ql.Handle[ql.BlackVolTermStructure](ql.BlackConstantVol(today, ql.TARGET(), 0.2, days)),
    )
    payoff = ql.PlainVanillaPayoff(ql.Option.Put, 40)
    option = ql.VanillaOption(payoff, ql.EuropeanExercise(today + 365))
    option.setPricingEngine(ql.AnalyticEuropeanEngine(process))
    assert option.NPV() == pytest.approx(put_price(36, 40, 0.06, 0.2))
    spot.setValue(38)
    assert option.NPV() == pytest.approx(put_price(38, 40, 0.06, 0.2))


@pytest.mark.slow
def test_all_of_quantlib_builds():
    ql = build("ql/quantlib.hpp", ["QuantLib"]).QuantLib
    assert ql.Handle[ql.Quote](ql.SimpleQuote(2)).value() == 2
    assert ql.TARGET().advance(ql.Date(22, ql.December, 2023), 1, ql.Days).dayOfMonth() == 27


def put_price(spot, strike, rate, volatility):
    """Black and Scholes's formula, for one year."""
    d1 = (math.log(spot / strike) + rate + volatility**2 / 2) / volatility
    tail = lambda x: math.erfc(x / math.sqrt(2)) / 2  # noqa: E731
    return strike * math.exp(-rate) * tail(d1 - volatility) - spot * tail(d1)
