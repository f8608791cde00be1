# Two replicas with TLS and a token. docs/deployment.md says how to make the image and the two secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aateam
spec:
  replicas: 2
  selector:
    matchLabels: {app: aateam}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: aateam}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # The service's name would otherwise put variables of its own under AATEAM_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: aateam}
      containers:
        - name: server
          image: registry.example/aateam-server:0.1.0
          args: [serve, hfo]
          env:
            - {name: AATEAM_SERVE_TLS_CERT, value: /secrets/tls.crt}
            - {name: AATEAM_SERVE_TLS_KEY, value: /secrets/tls.key}
            - {name: AATEAM_SERVE_TOKEN_FILE, value: /secrets/token}
            - {name: AATEAM_SERVE_METRICS, value: "0.0.0.0:9464"}
            - {name: AATEAM_SERVE_PUBLIC_METRICS, value: "true"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          # Kubernetes' gRPC probes do not speak TLS.
          startupProbe:
            httpGet: {path: /ready, port: metrics}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /ready, port: metrics}
            periodSeconds: 1
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /ready, port: metrics}
            timeoutSeconds: 5
          lifecycle:
            # Keeps accepting until the service has stopped sending new streams here.
            preStop:
              exec: {command: [sleep, "3"]}
          resources:
            # A core for each worker. A CPU limit would pause the process for longer than a deadline.
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: secrets
          projected:
            defaultMode: 288  # 0440
            sources:
              - secret: {name: aateam-tls}
              - secret: {name: aateam-token}
---
apiVersion: v1
kind: Service
metadata:
  name: aateam
spec:
  selector: {app: aateam}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: aateam
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: aateam}
