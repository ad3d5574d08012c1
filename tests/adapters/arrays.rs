//! Eigen's matrices and OpenCV's images in streams. `python/tests/test_arrays.py` has them in calls.

use metart_tests::{Scratch, Toolchain};

/// Builds the suite `name` under sanitizers, and runs it to save, and again to load.
fn check(name: &str, metagen_flags: &[&str], flags: &[&str]) {
    let (scratch, toolchain) = (Scratch::new(), Toolchain::CLANG.sanitized());
    scratch.copy("tests/adapters/arrays");
    let (header, source) = (format!("{name}.h"), format!("{name}.cpp"));
    let metagen = scratch.metagen(toolchain).args([&header, "-v", "-o", "module.cpp"]);
    metagen.args(metagen_flags).args(flags).succeeds().omits("withdrawn");
    let suite = scratch.suite(toolchain, &[&[&source, "module.cpp"], flags].concat());
    scratch.run(&suite).passes();
    scratch.run(&suite).env("LOADS", "1").passes();
}

#[test]
fn eigen_matrices_come_back() {
    #[cfg(target_arch = "x86_64")]
    let vector_flag = is_x86_feature_detected!("avx").then_some("-mavx");
    #[cfg(not(target_arch = "x86_64"))]
    let vector_flag = None;
    let flags = Vec::from_iter(["-isystem/usr/include/eigen3"].into_iter().chain(vector_flag));
    check("matrices", &["--config", "matrices.cfg"], &flags);
}

#[test]
#[ignore = "run by scripts/test adapters"]
fn opencv_images_come_back() {
    check("images", &[], &["-isystem/usr/include/opencv4", "-lopencv_core"]);
}
