apiVersion: v1
kind: ConfigMap
metadata:
  name: facts
data:
  release: {{ printf "%s in %s" .Release.Name .Release.Namespace | quote }}
  revision: {{ printf "%d, upgrade %t" .Release.Revision .Release.IsUpgrade | quote }}
  cluster: {{ printf "%s, widgets %t" .Capabilities.KubeVersion.Version (.Capabilities.APIVersions.Has "example.com/v1") | quote }}
  values: {{ toJson .Values | quote }}
