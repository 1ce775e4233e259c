# Neither container has a readiness probe: trouble in the plugin must not take
# the repo-server out of service for the Applications that do not use it.
#
# Neither sets runAsUser. The image's user is 999, as Argo CD's is, and where the
# pod or the platform assigns another ID, all three containers must share it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      automountServiceAccountToken: false
      containers:
        # Named so that it stays the pod's first, and so default, container.
        - name: argocd-repo-server
        - name: helm-lifecycle
          image: argocd-helm-lifecycle
          command: [/var/run/argocd/argocd-cmp-server]
          env:
            - name: HELM_LIFECYCLE_IMAGE
              value: argocd-helm-lifecycle
            - name: HELM_REPOSITORY_CONFIG
              value: /etc/helm-lifecycle/repositories.yaml
            - name: HELM_REGISTRY_CONFIG
              value: /etc/helm-lifecycle/config.json
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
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
            - {name: helm-lifecycle-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
        - name: helm-lifecycle-watch
          image: argocd-helm-lifecycle
          command: [argocd-helm-lifecycle, watch]
          env:
            # Each setting that a repo-server takes from its ConfigMap and its Secret.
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
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: argocd-redis, key: auth, optional: true}
          ports:
            - {name: watch-metrics, containerPort: 8090}
          livenessProbe:
            httpGet: {path: /healthz, port: watch-metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: helm-lifecycle-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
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
