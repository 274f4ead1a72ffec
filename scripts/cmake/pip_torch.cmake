# Points dependencies.cmake at the PyTorch of the Python that builds the wheel.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -c [[
from importlib.metadata import distribution
torch = distribution("torch")
print(torch.locate_file("torch"), torch.version.split("+")[0], sep=";", end="")
]] OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT found torch version)

# Its include folder also holds other versions of fmt and protobuf, which must stay out of sight.
set(headers ${PROJECT_BINARY_DIR}/torch-${version})
file(MAKE_DIRECTORY ${headers})
foreach(folder ATen c10 caffe2 torch)
  file(CREATE_LINK ${torch}/include/${folder} ${headers}/${folder} SYMBOLIC)
endforeach()
set(DXP_torch_INCLUDE ${headers} CACHE PATH "" FORCE)
set(DXP_torch_LIBRARY ${torch}/lib/libtorch_cpu.so CACHE FILEPATH "" FORCE)
