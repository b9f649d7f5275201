fn main() -> std::process::ExitCode {
    synapse_broker::command_line::main()
}
