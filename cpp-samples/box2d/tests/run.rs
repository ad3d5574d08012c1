use std::process::Command;

#[test]
fn the_box_lands_on_the_ground() {
    let output = Command::new(env!("CARGO_BIN_EXE_falling-box")).output().unwrap();
    assert_eq!(
        output.stdout, b"The box falls from 10.0, lands 1 time and rests at 1.5\n",
        "{output:?}"
    );
}
