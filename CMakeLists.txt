cmake_minimum_required(VERSION 3.20)
project(logic_vla)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(sensor_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces sensor_msgs)
# CMake refuses to export NumPy's headers from a virtual environment in this folder. Dependents find their own.
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
endif()

# rosidl has claimed the Python package's name, so ament_python_install_package cannot be used.
ament_get_python_install_dir(python_dir)
install(
  DIRECTORY logic_vla sim/logic_vla_sim training/logic_vla_training
  DESTINATION ${python_dir}
  PATTERN __pycache__ EXCLUDE
)
install(DIRECTORY config training/recipes DESTINATION ${python_dir}/logic_vla)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

# `env python3` finds the user's virtual environment, which the interpreter that runs ros2 would not.
function(install_script name module)
  set(script ${PROJECT_BINARY_DIR}/scripts/${name})
  file(CONFIGURE OUTPUT ${script} CONTENT "#!/usr/bin/env python3\nfrom ${module} import main\n\nmain()\n")
  install(PROGRAMS ${script} DESTINATION lib/${PROJECT_NAME})
endfunction()

foreach(name camera monitor policy prompt tracker launch_table keyboard recorder teleop teleop_table)
  install_script(${name} logic_vla.nodes.${name})
endforeach()
install_script(simulator logic_vla_sim.node)
install_script(scripted_driver logic_vla_sim.scripted_driver)
install_script(drone_launch_table logic_vla_sim.drone_launch_table)
install_script(logic-vla logic_vla.cli.main)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
