//! Files that only their user can have written.

pub use crate::system::file::{
    create_private, create_private_folder, is_private, is_private_folder, open_without_following,
};
