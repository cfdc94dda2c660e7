// Open MPI unloads its components in MPI_Finalize. What they allocated would then look leaked, by
// code without a name that a suppression could give.
extern "C" int dlclose(void* /*library*/) { return 0; }  // NOLINT(readability-identifier-naming)
