#ifndef COMMREPLAY_REPLAY_COORDINATOR_MPI_API_H_
#define COMMREPLAY_REPLAY_COORDINATOR_MPI_API_H_

#include <mpi.h>

// Include this in place of <mpi.h>. The program does not link Open MPI, so within its namespace
// MPI's names stand for pointers, which are null until LoadMpi has run.

// clang-format off
#define CR_MPI_FUNCTIONS(X)                                                                       \
  X(MPI_Allgather) X(MPI_Allgatherv) X(MPI_Allreduce) X(MPI_Alltoall) X(MPI_Alltoallv)            \
  X(MPI_Barrier) X(MPI_Bcast) X(MPI_Comm_create_group) X(MPI_Comm_dup) X(MPI_Comm_free)           \
  X(MPI_Comm_group) X(MPI_Comm_rank) X(MPI_Comm_set_errhandler) X(MPI_Comm_size)                  \
  X(MPI_Comm_split_type) X(MPI_Error_string) X(MPI_Finalize) X(MPI_Gather) X(MPI_Get_count)       \
  X(MPI_Get_library_version) X(MPI_Group_free) X(MPI_Group_incl) X(MPI_Iallgather)                \
  X(MPI_Iallgatherv) X(MPI_Iallreduce) X(MPI_Ialltoall) X(MPI_Ialltoallv) X(MPI_Ibarrier)         \
  X(MPI_Ibcast) X(MPI_Igather) X(MPI_Init) X(MPI_Irecv) X(MPI_Ireduce) X(MPI_Ireduce_scatter)     \
  X(MPI_Ireduce_scatter_block) X(MPI_Iscatter) X(MPI_Isend) X(MPI_Issend) X(MPI_Lookup_name)      \
  X(MPI_Op_create) X(MPI_Publish_name) X(MPI_Recv) X(MPI_Reduce) X(MPI_Reduce_scatter)            \
  X(MPI_Reduce_scatter_block) X(MPI_Scatter) X(MPI_Send) X(MPI_Sendrecv) X(MPI_Test) X(MPI_Wait)  \
  X(MPI_Waitall)

// A handle such as MPI_COMM_WORLD is the address of one of these objects.
#define CR_MPI_OBJECTS(X)                                                                         \
  X(ompi_mpi_byte) X(ompi_mpi_comm_null) X(ompi_mpi_comm_self) X(ompi_mpi_comm_world)             \
  X(ompi_mpi_datatype_null) X(ompi_mpi_double) X(ompi_mpi_errors_return) X(ompi_mpi_float)        \
  X(ompi_mpi_group_null) X(ompi_mpi_info_null) X(ompi_mpi_int) X(ompi_mpi_int16_t)                \
  X(ompi_mpi_int32_t) X(ompi_mpi_int64_t) X(ompi_mpi_int8_t) X(ompi_mpi_op_bor)                   \
  X(ompi_mpi_op_max) X(ompi_mpi_op_min) X(ompi_mpi_op_null) X(ompi_mpi_op_prod)                   \
  X(ompi_mpi_op_sum) X(ompi_mpi_uint16_t) X(ompi_mpi_uint32_t) X(ompi_mpi_uint64_t)               \
  X(ompi_mpi_uint8_t) X(ompi_request_null)
// clang-format on

namespace commreplay {

#define CR_MPI_DECLARE_FUNCTION(name) inline decltype(&::name) name = nullptr;
#define CR_MPI_DECLARE_OBJECT(name) inline void* name = nullptr;
// NOLINTBEGIN(readability-identifier-naming)
CR_MPI_FUNCTIONS(CR_MPI_DECLARE_FUNCTION)
CR_MPI_OBJECTS(CR_MPI_DECLARE_OBJECT)
// NOLINTEND(readability-identifier-naming)

}  // namespace commreplay

#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) static_cast<type>(::commreplay::global)

#endif  // COMMREPLAY_REPLAY_COORDINATOR_MPI_API_H_
