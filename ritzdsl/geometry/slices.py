def stack_slices(*a):
    raise NotImplementedError


def turning_points(*a):
    raise NotImplementedError
