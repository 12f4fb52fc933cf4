mod other_stacks;
mod support;
