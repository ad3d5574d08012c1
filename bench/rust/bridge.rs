//! The subject through cxx. What may throw gives a `Result`, as it does in the bindings.

#[repr(C)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

// SAFETY: the two structs have the same fields.
unsafe impl cxx::ExternType for Point {
    type Id = cxx::type_id!("Point");
    type Kind = cxx::kind::Trivial;
}

#[cxx::bridge]
pub mod ffi {
    unsafe extern "C++" {
        include!("shims.h");

        type Point = super::Point;
        type Subject;

        fn add(self: &Subject, a: i32, b: i32) -> i32;
        fn shift(self: &Subject, a: i32, b: i32) -> Result<i32>;
        #[cxx_name = "shift"]
        fn shift_or_abort(self: &Subject, a: i32, b: i32) -> i32;
        fn area(self: &Subject) -> f64;
        fn volume(self: &Subject) -> Result<f64>;
        fn count(self: &Subject) -> i32;
        fn scaled(self: &Subject, point: &Point, factor: f32) -> Result<Point>;

        fn create(count: i32) -> Result<UniquePtr<Subject>>;
        fn length(subject: &Subject, text: &str) -> Result<usize>;
        fn measure(subject: &Subject, text: &str) -> Result<usize>;
        fn width(subject: &Subject, text: &str) -> Result<usize>;
        fn name(subject: &Subject) -> Result<String>;
        fn sum(subject: &Subject, numbers: &[i32]) -> Result<i32>;
        fn range(subject: &Subject, end: i32) -> Result<UniquePtr<CxxVector<i32>>>;
    }
}
