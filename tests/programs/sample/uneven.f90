! One of two threads computes while the other waits for it, for 0.8 s of CPU time in all.
module field
contains
    subroutine relax()
        real, volatile :: value
        real :: start, now
        integer :: turn
        value = 1
        call cpu_time(start)
        now = start
        do while (now < start + 0.8)
            do turn = 1, 200000
                value = value * 0.5 + 1
            end do
            call cpu_time(now)
        end do
    end subroutine
end module

program uneven
    use field
    use omp_lib
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) call relax()
    !$omp end parallel
end program
