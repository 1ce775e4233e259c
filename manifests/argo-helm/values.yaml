# Values for the argo-cd chart of argoproj/argo-helm. See docs/install.md.
# Helm replaces lists: where your own values set repoServer.extraContainers,
# repoServer.volumes or extraObjects, join the two by hand.

helmLifecycle:
  # Replace with the image that you pushed.
  image: argocd-helm-lifecycle
  storeNamespace: helm-lifecycle

configs:
  cm:
    # Argo CD 3 calls a CRD degraded while its cache still shows it being installed,
    # which fails any sync of several waves. It has already waited for the CRD when
    # it applied it, so only a refusal needs reporting.
    resource.customizations.health.apiextensions.k8s.io_CustomResourceDefinition: |
      if obj.metadata.deletionTimestamp ~= nil then
        return {status = "Progressing", message = "CRD is terminating"}
      end
      for _, c in ipairs(obj.status and obj.status.conditions or {}) do
        if c.type == "NamesAccepted" and c.status == "False" then
          return {status = "Degraded", message = c.message}
        end
      end
      return {status = "Healthy"}
    # Argo CD waits for a Prometheus that has no status yet, and fails the sync when its
    # operator first reports that no pod is ready. Helm does not wait, so neither does
    # this rule. Once there is a status, its verdicts are those of Argo CD's own.
    resource.customizations.health.monitoring.coreos.com_Prometheus: |
      if obj.status == nil then
        return {status = "Healthy", message = "No operator has reported on it yet"}
      end
      for _, c in ipairs(obj.status.conditions or {}) do
        if c.type == "Available" then
          local verdict = "Degraded"
          if c.status == "True" then
            verdict = "Healthy"
          elseif c.reason == "SomePodsNotReady" then
            verdict = "Progressing"
          end
          return {status = verdict, message = c.message or c.reason}
        end
      end
      return {status = "Progressing", message = "Its operator has not said whether it is available"}
    # Argo CD holds a sync with post hooks until an APIService is available, and Helm does
    # not. One that the plugin has marked counts as healthy for its first five minutes of
    # being unavailable. After that, and for any other, the verdict is Argo CD's own.
    resource.customizations.health.apiregistration.k8s.io_APIService: |
      local os = require("os")
      local available = {lastTransitionTime = obj.metadata.creationTimestamp}
      local message = "Waiting to be processed"
      for _, c in ipairs(obj.status and obj.status.conditions or {}) do
        if c.type == "Available" then
          available, message = c, (c.reason or "") .. ": " .. (c.message or "")
        end
      end
      local marked = (obj.metadata.annotations or {})["helm-lifecycle/not-awaited"] == "true"
      -- Given a time, os.date always uses the local zone. So it gets the time of day in UTC.
      local fiveMinutesAgo = os.date("%Y-%m-%dT%H:%M:%SZ", os.time(os.date("!*t")) - 300)
      local recent = (available.lastTransitionTime or "") > fiveMinutesAgo
      local verdict = "Progressing"
      if available.status == "True" or (marked and recent) then
        verdict = "Healthy"
      end
      return {status = verdict, message = message}
    # Argo CD waits for a claim to bind, which most storage does only once a pod mounts it.
    # The plugin marks a claim that no pod of the sync may mount, and it is then healthy
    # while pending. Every other verdict is Argo CD's own.
    resource.customizations.health.PersistentVolumeClaim: |
      local phase = obj.status and obj.status.phase or ""
      local marked = (obj.metadata.annotations or {})["helm-lifecycle/not-awaited"] == "true"
      if marked and phase == "Pending" then
        return {status = "Healthy", message = "Not bound yet"}
      end
      local verdicts = {Bound = "Healthy", Pending = "Progressing", Lost = "Degraded"}
      return {status = verdicts[phase] or "Unknown"}
  params:
    # Ends a sync whose workloads wait for a hook that failed. It applies to
    # every Application, so keep it above your longest sync.
    controller.sync.timeout.seconds: "7200"
    # With batching, the controller can miss that a delete hook is still running.
    controller.cluster.cache.batch.events.processing: "false"

repoServer:
  # The token is mounted in the plugin's two containers alone.
  automountServiceAccountToken: false

  # Neither container has a readiness probe: trouble in the plugin must not take
  # the repo-server out of service for the Applications that do not use it.
  # Neither sets runAsUser: they must share the repo-server's ID, whatever it is.
  extraContainers:
    - name: helm-lifecycle
      image: "{{ .Values.helmLifecycle.image }}"
      command: [/var/run/argocd/argocd-cmp-server]
      env:
        - name: HELM_LIFECYCLE_IMAGE
          value: "{{ .Values.helmLifecycle.image }}"
        - &store
          name: HELM_LIFECYCLE_STORE_NAMESPACE
          value: "{{ .Values.helmLifecycle.storeNamespace }}"
        - name: HELM_REPOSITORY_CONFIG
          value: /etc/helm-lifecycle/repositories.yaml
        - name: HELM_REGISTRY_CONFIG
          value: /etc/helm-lifecycle/config.json
      resources:
        requests: {cpu: 100m, memory: 256Mi}
        limits: {memory: 2Gi}
      securityContext: &hardened
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: var-files, mountPath: /var/run/argocd}
        - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
        - {name: helm-lifecycle-tmp, mountPath: /tmp}
        - {name: helm-lifecycle-repositories, mountPath: /etc/helm-lifecycle, readOnly: true}
        - &token {name: helm-lifecycle-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
    - name: helm-lifecycle-watch
      image: "{{ .Values.helmLifecycle.image }}"
      command: [argocd-helm-lifecycle, watch]
      env:
        - *store
        - name: REDIS_SERVER
          valueFrom:
            configMapKeyRef: {name: argocd-cmd-params-cm, key: redis.server, optional: true}
        - name: REDISDB
          valueFrom:
            configMapKeyRef: {name: argocd-cmd-params-cm, key: redis.db, optional: true}
        - name: REDIS_SENTINEL_HOSTS
          valueFrom:
            configMapKeyRef: {name: argocd-cmd-params-cm, key: redis.sentinel.hosts, optional: true}
        - name: REDIS_SENTINEL_MASTER
          valueFrom:
            configMapKeyRef: {name: argocd-cmd-params-cm, key: redis.sentinel.master, optional: true}
        - name: ARGOCD_REDIS_KEY_PREFIX
          valueFrom:
            configMapKeyRef: {name: argocd-cmd-params-cm, key: redis.key.prefix, optional: true}
        # The logins come from where the chart's repo-server takes its own. The chart
        # has named those Secrets in templates since 7.8.21.
        - name: REDIS_PASSWORD
          valueFrom:
            secretKeyRef:
              name: >-
                {{ if semverCompare ">=7.8.21-0" .Chart.Version }}{{ (include "argo-cd.redisPasswordSecretRef" . | fromYaml).name }}
                {{- else }}{{ .Values.externalRedis.existingSecret | default "argocd-redis" }}{{ end }}
              key: "{{ if .Values.externalRedis.host }}redis-password{{ else }}auth{{ end }}"
              optional: true
        - name: REDIS_USERNAME
          valueFrom:
            secretKeyRef:
              name: >-
                {{ if semverCompare ">=7.8.21-0" .Chart.Version }}{{ (include "argo-cd.redisUsernameSecretRef" . | fromYaml).name }}
                {{- else }}{{ .Values.externalRedis.existingSecret | default "argocd-redis" }}{{ end }}
              key: redis-username
              optional: true
        - name: REDIS_SENTINEL_USERNAME
          valueFrom:
            secretKeyRef:
              name: &sentinelLogin '{{ .Values.externalRedis.existingSecret | default (include "argo-cd.redis.fullname" .) }}'
              key: redis-sentinel-username
              optional: true
        - name: REDIS_SENTINEL_PASSWORD
          valueFrom:
            secretKeyRef: {name: *sentinelLogin, key: redis-sentinel-password, optional: true}
      ports:
        - {name: watch-metrics, containerPort: 8090}
      livenessProbe:
        httpGet: {path: /healthz, port: watch-metrics}
        periodSeconds: 30
        timeoutSeconds: 5
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {memory: 512Mi}
      securityContext: *hardened
      volumeMounts: [*token]

  volumes:
    - name: helm-lifecycle-tmp
      emptyDir: {}
    - name: helm-lifecycle-repositories
      secret: {secretName: helm-lifecycle-repositories, optional: true}
    - name: helm-lifecycle-token
      projected:
        sources:
          - serviceAccountToken: {path: token}
          - configMap:
              name: kube-root-ca.crt
              items: [{key: ca.crt, path: ca.crt}]
          - downwardAPI:
              items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]

extraObjects:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: "{{ .Values.helmLifecycle.storeNamespace }}"
      annotations:
        # It holds generated passwords, so it outlives this release.
        helm.sh/resource-policy: keep
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: &storeRole
      name: helm-lifecycle-store
      namespace: "{{ .Values.helmLifecycle.storeNamespace }}"
    rules:
      - apiGroups: [""]
        resources: [secrets]
        verbs: [get, list, create, update, delete]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: *storeRole
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: Role
      name: helm-lifecycle-store
    subjects: &account
      - kind: ServiceAccount
        name: '{{ include "argo-cd.repoServer.serviceAccountName" . }}'
        namespace: '{{ include "argo-cd.namespace" . }}'
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: &role
      name: helm-lifecycle
      namespace: '{{ include "argo-cd.namespace" . }}'
    rules:
      - apiGroups: [argoproj.io]
        resources: [applications]
        verbs: [get, list, watch]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: *role
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: Role
      name: helm-lifecycle
    subjects: *account
  # Opens watch's metrics, and only beside the chart's own policy. As a pod's only
  # policy it would close every other port, and cut Argo CD off from the repo-server.
  - |
    {{- if include (print .Template.BasePath "/argocd-repo-server/networkpolicy.yaml") . | contains "NetworkPolicy" }}
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: helm-lifecycle-metrics
      namespace: {{ include "argo-cd.namespace" . | quote }}
    spec:
      podSelector:
        matchLabels:
          {{- include "argo-cd.selectorLabels" (dict "context" . "name" .Values.repoServer.name) | nindent 6 }}
      policyTypes: [Ingress]
      ingress:
        - from:
            - namespaceSelector: {}
          ports:
            - port: 8090
    {{- end }}
