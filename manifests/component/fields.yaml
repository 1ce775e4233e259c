# The parent kustomization's `images` also sets HELM_LIFECYCLE_IMAGE.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value

# The parent's `namespace` also says where the store's user lives.
namespace:
  - kind: List
    path: items/subjects/namespace
