! Reads data/in to its end, and writes a formatted file, an unformatted one and standard output.
program records
    implicit none
    integer :: number, status
    open (10, file='data/in', status='old')
    open (11, file='data/text')
    open (12, file='data/binary', form='unformatted')
    do
        read (10, *, iostat=status) number
        if (status /= 0) exit
        write (11, '(i9)') number
        write (12) number
        print *, number
    end do
end program
