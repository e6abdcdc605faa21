from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse


def read_matrix(files, name):
    sizes, *entries = (line.split() for line in files.output("-m", name).splitlines())
    matrix = np.zeros((int(sizes[0]), int(sizes[1])), "f4")
    for row, column, value in entries:
        matrix[int(row), int(column)] += np.float32(value)
    return matrix, sizes[2] == "1"


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize(("sparse", "field"), [(False, "real"), (True, "real"), (True, "integer"), (True, "pattern")])
def test_matrix_market(files, noise, symmetry, sparse, field):
    matrix = noise((6, 6), "i1") * noise((6, 6), "?") / (1 if field == "integer" else 4)
    matrix = {"general": matrix[:4], "symmetric": matrix + matrix.T, "skew-symmetric": matrix - matrix.T}[symmetry]
    scipy.io.mmwrite(
        "a.mtx", scipy.sparse.coo_array(matrix) if sparse else matrix, "a comment", field, symmetry=symmetry
    )
    found, found_sparse = read_matrix(files, "a.mtx")
    assert found_sparse == sparse
    np.testing.assert_array_equal(found, scipy.sparse.coo_array(scipy.io.mmread("a.mtx")).toarray())


@pytest.mark.parametrize("compressed", [False, True])
def test_other_files(files, noise, compressed):
    mask = noise((5, 7), "?")
    matrix = noise((5, 7)) * mask
    sparse = {"S": scipy.sparse.csc_array(matrix.astype("f8")), "L": scipy.sparse.csc_array(mask)}
    scipy.io.savemat("a.mat", {"D": matrix} | sparse, do_compression=compressed)
    np.savetxt("a.txt", matrix)
    for name, expected in {"a.mat:S": matrix, "a.mat:L": mask, "a.mat:D": matrix, "a.txt": matrix}.items():
        found, found_sparse = read_matrix(files, name)
        np.testing.assert_array_equal(found, expected)
        assert found_sparse == (name[-1] in sparse)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("coordinate real general\n2 2 2\n1 1 5\n", "fewer entries"),
        ("coordinate real general\n2 2 1\n1 1 5\n2 2 5\n", "more entries"),
        ("coordinate real general\n2 2 1\n0 1 5\n", "from 1"),
        ("coordinate real general\n2 2 1\n1 1 5,5\n", "3 numbers"),
        ("coordinate real general\n2 2 1\n1 2 nan\n", "row 1, column 2"),
        ("coordinate real general\n2 2 99999999999\n", "fewer entries"),
        ("coordinate complex general\n2 2 1\n1 1 5 5\n", "complex"),
        ("array real general\n4000000000 4000000000\n1\n", "fewer entries"),
    ],
)
def test_bad_matrix_market(files, text, cause):
    Path("a.mtx").write_text("%%MatrixMarket matrix " + text)
    assert cause in files.refusal("-m", "a.mtx")
