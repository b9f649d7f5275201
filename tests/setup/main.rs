//! `synapse setup` and `synapse uninstall`, run on scratch homes.

mod install;
mod uninstall;
mod user;
