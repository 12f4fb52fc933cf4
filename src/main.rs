mod failure;
mod forge;
mod http;

fn main() {}
