//! All that runs inside, or is installed into, a host.
