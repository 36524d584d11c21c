! The same call twice, on three ranks.
program alltoallv
    use mpi
    implicit none
    integer, parameter :: counts(0:2, 0:2) = reshape([1, 2, 0, 0, 0, 3, 1, 0, 0], [3, 3])
    integer, parameter :: places(3) = [0, 3, 6]
    double precision :: sent(9) = 0, received(9)
    integer :: rank, error, i, sending(3), receiving(3)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    sending = counts(:, rank)
    receiving = counts(rank, :)
    do i = 1, 2
        call MPI_Alltoallv(sent, sending, places, MPI_DOUBLE_PRECISION, received, &
                           receiving, places, MPI_DOUBLE_PRECISION, MPI_COMM_WORLD, error)
    end do
    call MPI_Finalize(error)
end program
