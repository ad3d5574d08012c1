use std::process::Command;

#[test]
fn a_tree_is_created_called_saved_and_loaded_by_name() {
    let output = Command::new(env!("CARGO_BIN_EXE_words")).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{output:?}");
    assert!(printed.starts_with("The copy holds 2 words: Academia Sinica\nA wrong"), "{printed}");
    assert!(printed.contains("insert(const std::string& word)"), "{printed}");
    assert!(printed.contains("insert(const std::vector<std::string>& words)"), "{printed}");
}
