# Installs the build, then uses the command and builds examples/ from outside the source tree.
set(scratch ${BUILD}/installed_package)
file(REMOVE_RECURSE ${scratch})
file(COPY ${SOURCE}/examples DESTINATION ${scratch})
string(REPEAT "anna\nbob\ncarla\n" 10 words)
file(WRITE ${scratch}/words.txt ${words})
set(ENV{FUSEGRAD_CACHE_DIR} ${scratch}/kernels)

function(run)
  execute_process(COMMAND ${ARGV} WORKING_DIRECTORY ${scratch} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${scratch}/prefix)
run(prefix/bin/fusegrad train mlp words.txt --steps 5 -o mlp)
run(prefix/bin/fusegrad report mlp)
run(prefix/bin/fusegrad export mlp -o exported)
run(${C_COMPILER} -I exported examples/generate_names.c exported/model.o -lm -o generate_names)
run(./generate_names)

run(${CMAKE_COMMAND} -S examples -B build -G ${GENERATOR} -DCMAKE_PREFIX_PATH=${scratch}/prefix
  -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS})
run(${CMAKE_COMMAND} --build build)
run(build/custom_model train gated words.txt --steps 5 -o gated)

file(REMOVE_RECURSE ${scratch})
