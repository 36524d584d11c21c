! MPI calls from a module's procedure and from an external one, through the module BINDING.
module field
  use BINDING
contains
  subroutine pass_on(value)
    double precision :: value, got
    integer :: error
    call MPI_Sendrecv(value, 1, MPI_DOUBLE_PRECISION, 0, 0, got, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, error) ! site: first
    call MPI_Sendrecv(got, 1, MPI_DOUBLE_PRECISION, 0, 0, value, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, error) ! site: second
  end subroutine
end module

subroutine gather_round
  use BINDING
  integer :: error
  call MPI_Barrier(MPI_COMM_WORLD, error) ! site: barrier
end subroutine

program solver
  use field
  double precision :: value = 1
  integer :: error, step
  call MPI_Init(error)
  do step = 1, 20
    call pass_on(value)
  end do
  call gather_round ! site: round
  call MPI_Finalize(error)
end program
