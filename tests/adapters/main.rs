//! Adapters: those that users write in class.cfg, and those that ship with metagen.

mod arrays;
mod own;
mod shipped;
