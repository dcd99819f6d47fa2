fn main() {
    // `include_dir!` can't tell Cargo that a rule file was added or changed.
    println!("cargo::rerun-if-changed=rules");
}
