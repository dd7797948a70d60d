name: Set up swrast
description: Installs swrast, a Vulkan driver that needs no GPU, and selects it for the steps that follow

inputs:
  version:
    description: The release to install, such as 0.1.0, or `latest`. The default is the version of the action itself
    default: ""
  packages:
    description: A folder with packages and their SHA256SUMS, to install from instead of a release
    default: ""
  conformance-version:
    description: The conformance version that the driver reports. wgpu needs one, such as 1.4.0.0
    default: ""

outputs:
  manifest:
    description: The path of the driver's manifest
    value: ${{ steps.install.outputs.manifest }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/install.sh"
      # As variables, the inputs never become part of a script.
      env:
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_PACKAGES: ${{ inputs.packages }}
        INPUT_CONFORMANCE_VERSION: ${{ inputs.conformance-version }}
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
