//! Times RunClass as its users meet it. Usage: runclass-bench RUNCLASS BSTREE BULLET BOX2D

use runclass::Client;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use serde_json::{Value, json};
use std::error::Error;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const ROUNDS: usize = 9;
const CALLS: usize = 20_001;

fn seconds(work: impl FnOnce() -> Outcome) -> Outcome<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// Prints the median of so many measurements.
fn report(
    case: &str,
    contestant: &str,
    rounds: usize,
    mut measure: impl FnMut() -> Outcome<f64>,
) -> Outcome {
    let mut times = (0..rounds).map(|_| measure()).collect::<Outcome<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    println!("{case}\t{contestant}\t{:.1}", times[rounds / 2] * 1e6);
    Ok(())
}

fn time_request(case: &str, client: &mut Client, method: &str, params: &Value) -> Outcome {
    report(case, "runclass", ROUNDS, || {
        seconds(|| Ok(client.request(method, params.clone()).map(drop)?))
    })
}

fn with_server(
    runclass: &str,
    module: &str,
    folder: &Path,
    work: impl FnOnce(Client) -> Outcome,
) -> Outcome {
    let socket = folder.join("socket");
    let mut serve = Command::new(runclass);
    let mut server =
        serve.args(["serve", module, "--socket"]).arg(&socket).stdout(Stdio::piped()).spawn()?;
    BufReader::new(server.stdout.as_mut().ok_or("no output")?).read_line(&mut String::new())?;
    let outcome = work(Client::connect(&socket)?);
    server.kill().and_then(|()| server.wait())?;
    outcome
}

/// The floor of a remote call: a line goes to `cat` and back.
fn echo() -> Outcome {
    let (mut ours, theirs) = UnixStream::pair()?;
    let [input, output] = [theirs.try_clone()?, theirs].map(OwnedFd::from);
    let mut cat = Command::new("cat").stdin(input).stdout(output).spawn()?;
    let mut line = [b'\n'; 96];
    report("remote call", "socket echo", CALLS, || {
        seconds(|| Ok(ours.write_all(&line).and_then(|()| ours.read_exact(&mut line))?))
    })?;
    drop(ours);
    Ok(cat.wait().map(drop)?)
}

fn seconds_to_prompt(runclass: &str, module: &str, folder: &Path) -> Outcome<f64> {
    let mut master = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?);
    unlockpt(&master)?;
    let slave = ioctl_tiocgptpeer(&master, OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    let mut command = Command::new(runclass);
    command.arg(module).env("XDG_STATE_HOME", folder).env("TERM", "xterm");
    let start = Instant::now();
    let mut child = command.stdin(slave.try_clone()?).stdout(slave).spawn()?;
    drop(command);
    let (mut screen, mut byte) = (Vec::new(), [0]);
    while !screen.ends_with(b">>> ") {
        master.read_exact(&mut byte)?;
        screen.extend(byte);
    }
    let seconds = start.elapsed().as_secs_f64();
    child.kill().and_then(|()| child.wait())?;
    Ok(seconds)
}

fn run(command: &mut Command) -> Outcome {
    let output = command.output()?;
    if output.status.success() { Ok(()) } else { Err(format!("{command:?}: {output:?}").into()) }
}

/// Times commands in `folder`, each as so many `steps`, after writing the file `script` there.
fn commands(
    runclass: &str,
    folder: &Path,
    (script, steps): (String, usize),
    cases: &[(&str, &[&str])],
) -> Outcome {
    std::fs::write(folder.join("script"), script)?;
    cases.iter().try_for_each(|&(case, args)| {
        let command = || run(Command::new(runclass).args(args).current_dir(folder));
        report(case, "runclass", ROUNDS, || Ok(seconds(command)? / steps as f64))
    })
}

fn scripts(runclass: &str, bullet: &str, folder: &Path) -> Outcome {
    const LINES: usize = 10_000;
    const TURNS: usize = 100_000;
    let time = |script, cases: &[(&str, &[&str])]| commands(runclass, folder, script, cases);
    let describe = ["describe", bullet, "btRigidBody"];
    time(
        (String::new(), 1),
        &[("describe Bullet", &describe[..2]), ("describe a class", &describe)],
    )?;
    let plain = [bullet, "--script", "script"];
    let turns = format!("a = btVector3(1, 2, 3); for (int i = 0; i < {TURNS}; i++) a.dot(a)");
    time((turns, TURNS), &[("a turn of a loop with a call", &plain)])?;
    let lines = (0..LINES).map(|it| format!("shape{it} = btSphereShape({it})\n")).collect();
    let cases: [(_, &[_]); 3] = [
        ("a line that makes one of 10,000 variables", &plain),
        ("record that line", &[bullet, "--script", "script", "--record", "log"]),
        ("replay that line", &["replay", "log", bullet]),
    ];
    time((lines, LINES), &cases)
}

fn logs(runclass: &str, box2d: &str, folder: &Path) -> Outcome {
    const STEPS: usize = 100;
    let mut script = "world = b2World(b2Vec2(0, -10)); def = b2BodyDef(); def.type = b2_dynamicBody\n\
        shape = b2CircleShape(); shape.m_radius = 0.5\n\
        for (int i = 0; i < 20; i++) { def.position.x = 2 * i; world.CreateBody(def).CreateFixture(shape, 1) }\n"
        .to_owned();
    script += &"world.Step(0.016, 8, 3)\n".repeat(STEPS);
    let cases: [(_, &[_]); 2] = [
        ("record a step of 20 Box2D bodies", &[box2d, "--script", "script", "--record", "log"]),
        ("replay a step of 20 Box2D bodies", &["replay", "log", box2d]),
    ];
    commands(runclass, folder, (script, STEPS), &cases)
}

/// A statement's cost, as the object that it adds to grows.
fn growth(runclass: &str, bstree: &str, folder: &Path) -> Outcome {
    let tree = ("a tree", "t = BSTree()", r#"t.insert("KEY")"#, &[300, 3000, 10_000][..]);
    let vector =
        ("a vector", "v = std::vector<std::string>()", r#"v.push_back("KEY")"#, &[300, 3000][..]);
    for (object, first, insert, counts) in [tree, vector] {
        for &count in counts {
            let key =
                |number: usize| xxhash_rust::xxh3::xxh3_64(&number.to_le_bytes()) % 1_000_000_000;
            let lines: String =
                (0..count).map(|it| insert.replace("KEY", &key(it).to_string()) + "\n").collect();
            let case = format!("record one of {count} inserts into {object}");
            let arguments = [bstree, "--script", "script", "--record", "log"];
            commands(
                runclass,
                folder,
                (format!("{first}\n{lines}"), count),
                &[(&case, &arguments)],
            )?;
        }
    }
    Ok(())
}

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, runclass, bstree, bullet, box2d] = &arguments[..] else {
        return Err("wrong arguments".into());
    };
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    println!("case\tcontestant\tus_per_op");

    with_server(runclass, bstree, folder, |mut client| {
        let tree = client.create("BSTree", &[])?;
        report("remote call", "runclass", CALLS, || {
            seconds(|| Ok(client.call(&tree, "contains", &["pear".into()]).map(drop)?))
        })?;
        echo()?;
        client.eval("words = std::vector<std::string>(); words.resize(1000000)")?;
        let page = json!({"expression": "words", "start": 999_900, "count": 100});
        time_request("inspect the last 100 of a million", &mut client, "inspect", &page)
    })?;
    report("prompt on Bullet", "runclass", ROUNDS, || seconds_to_prompt(runclass, bullet, folder))?;
    with_server(runclass, bullet, folder, |mut client| {
        time_request("list Bullet's classes", &mut client, "classes", &json!({}))?;
        time_request("search Bullet", &mut client, "search", &json!({"text": "get"}))?;
        time_request(
            "complete a name in Bullet",
            &mut client,
            "complete",
            &json!({"line": "x = bt"}),
        )
    })?;
    scripts(runclass, bullet, folder)?;
    logs(runclass, box2d, folder)?;
    growth(runclass, bstree, folder)
}
