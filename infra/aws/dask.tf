locals {
  gateways       = var.charts.gateway == null ? [] : [var.charts.gateway]
  gateway_values = yamldecode(file("${path.module}/../../deploy/gateway.values.yaml"))
  environment    = { AWS_REGION = var.region, AWS_DEFAULT_REGION = var.region }
}

resource "kubernetes_namespace_v1" "jobs" {
  metadata {
    name   = var.name
    labels = { "pod-security.kubernetes.io/enforce" = "restricted" }
  }

  depends_on = [aws_eks_node_group.this]
}

resource "helm_release" "autoscaler" {
  name       = "cluster-autoscaler"
  chart      = "cluster-autoscaler"
  repository = var.charts.autoscaler.repository
  version    = var.charts.autoscaler.version
  namespace  = aws_eks_pod_identity_association.autoscaler.namespace

  values = [yamlencode({
    awsRegion     = var.region
    autoDiscovery = { clusterName = aws_eks_cluster.this.name }
    rbac          = { serviceAccount = { name = aws_eks_pod_identity_association.autoscaler.service_account } }
    extraArgs     = { scale-down-unneeded-time = "3m" }
  })]

  depends_on = [aws_eks_node_group.this, aws_eks_addon.identity, aws_iam_role_policy.autoscaler]
}

resource "helm_release" "operator" {
  name             = "dask-operator"
  chart            = "dask-kubernetes-operator"
  repository       = var.charts.operator.repository
  version          = var.charts.operator.version
  namespace        = "dask-operator"
  create_namespace = true

  depends_on = [aws_eks_node_group.this]
}

resource "kubernetes_service_account_v1" "gateway_worker" {
  count                           = length(local.gateways)
  automount_service_account_token = false

  metadata {
    name      = local.gateway_account
    namespace = kubernetes_namespace_v1.jobs.metadata[0].name
  }
}

# The Gateway has a namespace of its own, and starts its clusters in the restricted one.
resource "helm_release" "gateway" {
  count            = length(local.gateways)
  name             = "dask-gateway"
  chart            = "dask-gateway"
  repository       = local.gateways[0].repository
  version          = local.gateways[0].version
  namespace        = "dask-gateway"
  create_namespace = true

  values = [
    yamlencode(local.gateway_values),
    yamlencode({
      gateway = {
        backend = {
          namespace   = kubernetes_service_account_v1.gateway_worker[0].metadata[0].namespace
          image       = { name = var.image.repository, tag = var.image.tag }
          environment = local.environment
          worker      = { extraPodConfig = { nodeSelector = local.worker_label } }
        }
      }
    }),
    yamlencode({ gateway = { auth = { type = "simple", simple = { password = var.gateway_password } } } }),
  ]

  lifecycle {
    precondition {
      condition     = length(var.gateway_password) >= 16
      error_message = "Whoever signs in to the Gateway can use the bucket. Set gateway_password to 16 characters or more."
    }
  }
}
