import gc
import multiprocessing
import operator

import pytest

import metart


def test_a_box_lands_on_the_ground_in_box2d(real_library):
    b2 = real_library("box2d")
    world = b2.b2World(b2.b2Vec2(0, -10))

    def add_box(kind, height, half_width):
        definition, shape = b2.b2BodyDef(), b2.b2PolygonShape()
        definition.type = kind
        definition.position.Set(0, height)
        shape.SetAsBox(half_width, 1)
        body = world.CreateBody(definition)
        body.CreateFixture(shape, density=1)
        return body

    add_box(b2.b2_staticBody, -1, 50)
    box = add_box(b2.b2_dynamicBody, 4, 1)
    for _ in range(120):
        world.Step(1 / 60, 6, 2)
    assert box.GetPosition().y == pytest.approx(1, abs=0.02)
    assert type(box.GetFixtureList().GetShape()) is b2.b2PolygonShape


def test_a_tinyxml2_element_outlives_the_variable_of_its_document(real_library):
    xml = real_library("tinyxml2").tinyxml2
    document = xml.XMLDocument()
    element = document.InsertEndChild(document.NewElement("box"))
    del document
    gc.collect()
    element.SetAttribute("size", 3)
    element.SetText("é")
    printer, size = xml.XMLPrinter(compact=True), metart.Out()
    element.GetDocument().Print(printer)
    assert printer.CStr() == '<box size="3">é</box>'
    assert (element.QueryIntAttribute("size", size), size.value) == (xml.XML_SUCCESS, 3)
    assert element.Attribute("missing") is None


def test_a_tinyxml_document_is_pickled_into_another_process(real_library):
    xml = real_library("tinyxml")
    document = xml.TiXmlDocument()
    document.Parse("<shelf><book id='1'/></shelf>")
    document.RootElement().LinkEndChild(xml.TiXmlElement("map"))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        call = operator.methodcaller("NoChildren")
        assert pool.apply_async(call, [document]).get(60) is False
        (returned,) = pool.apply_async(list, [[document]]).get(60)
    printer = xml.TiXmlPrinter()
    printer.SetStreamPrinting()
    returned.Accept(printer)
    assert printer.CStr() == '<shelf><book id="1" /><map /></shelf>'


def test_yaml_nodes_are_iterated(real_library):
    yaml = real_library("yaml-cpp").YAML
    assert [it.Scalar() for it in yaml.Load("[a, b, c]")] == ["a", "b", "c"]
    pairs = [(it.first.Scalar(), it.second.Scalar()) for it in yaml.Load("{x: 1, y: 2}")]
    assert pairs == [("x", "1"), ("y", "2")]
    assert list(yaml.Load("scalar")) == []
