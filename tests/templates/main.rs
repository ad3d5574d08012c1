//! Templates on demand, from RunClass and from Rust. The Python tests have the rest.

use metart_tests::{Run, Scratch, prefix, wait_until};
use runclass::Client;
use std::process::Stdio;

const HEADER: &str = "
namespace geo {
namespace v1 { template <class T> T twice(T value) { return value + value; } }
using namespace v1;
template <class T> struct Vec {
    T x, y;
    static Vec unit() { return {1, 0}; }
    template <class U> U length2() const { return x * x + y * y; }
};
using Point = Vec<int>;
template <class T> Vec<T> operator+(Vec<T> a, Vec<T> b) { return {a.x + b.x, a.y + b.y}; }
}
namespace g = geo;";

fn scratch() -> Scratch {
    let scratch = Scratch::awkward();
    scratch.write("geo.h", HEADER);
    scratch
}

fn runclass(scratch: &Scratch) -> Run {
    scratch.tool("runclass").env("METART_CACHE", scratch.join("cache"))
}

#[test]
fn runclass_builds_headers_and_replays_their_log() {
    let scratch = scratch();
    let script = "using namespace geo\n\
                  v = Point{2, 4} + Point::unit()\n\
                  v.length2<double>() / 2\n\
                  g::Vec<Point>{v, v}.y.x\n\
                  twice(\"ab\")\n";
    let run = runclass(&scratch).args(["geo.h", "--record", "geo.log"]).stdin(script);
    run.succeeds().says("12.5\n3\n\"abab\"");
    runclass(&scratch).args(["replay", "geo.log", "geo.h"]).succeeds();
    runclass(&scratch).arg("geo.h").stdin("geo::twice(1, 2)").fails().says("no matching function");
}

#[test]
fn a_client_gets_only_the_instances_that_are_compiled() {
    let scratch = scratch();
    runclass(&scratch).arg("geo.h").stdin("geo::twice(1)").succeeds();
    let serve = runclass(&scratch).args(["serve", "geo.h", "--socket", "geo.sock"]);
    let mut server = serve.into_command().stdout(Stdio::null()).spawn().unwrap();
    let connect = || Client::connect(scratch.join("geo.sock"));
    wait_until("the server listens", || connect().is_ok());
    let mut client = connect().unwrap();
    let [known, new] = [serde_json::json!(4), serde_json::json!(0.5)]
        .map(|value| client.call(&serde_json::Value::Null, "geo::twice", &[value]));
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(known.unwrap(), 8);
    assert!(new.unwrap_err().message.contains("no compiler may be started"));
}

#[test]
fn a_rust_program_builds_headers() {
    // The cache is named by the environment, which only a process of its own may set.
    if std::env::var_os("METAGEN").is_none() {
        let scratch = scratch();
        let again = scratch.run(std::env::current_exe().unwrap()).arg("a_rust_program");
        let again = again.env("METAGEN", prefix().join("bin/metagen"));
        again.env("METART_CACHE", scratch.join("cache")).succeeds().says("1 passed");
        return;
    }
    // SAFETY: the header's code only does arithmetic.
    unsafe {
        let geo = metart::Build::new().header("geo.h").load().unwrap();
        assert!(metart::get_class("geo::Vec<float>").is_err());
        geo.instantiate("geo::Vec<float>").unwrap();
        let mut vec =
            metart::get_class("geo::Vec<float>").unwrap().create((3.0f32, 4.0f32)).unwrap();
        assert_eq!(vec.call("length2<long>", ()).unwrap().get::<i64>().unwrap(), 25);

        let twice = metart::get_function("geo::twice").unwrap();
        assert!(metart::templates::without_compiler(|| twice.call((2u8,))).is_err());
        assert_eq!(twice.call((2u8,)).unwrap().get::<u8>().unwrap(), 4);
    }
}
