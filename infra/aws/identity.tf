data "aws_partition" "this" {}

locals {
  arn = "arn:${data.aws_partition.this.partition}"

  trusted_services = {
    cluster    = "eks.amazonaws.com"
    node       = "ec2.amazonaws.com"
    job        = "pods.eks.amazonaws.com"
    autoscaler = "pods.eks.amazonaws.com"
  }

  managed_policies = {
    AmazonEKSClusterPolicy             = "cluster"
    AmazonEKSWorkerNodePolicy          = "node"
    AmazonEKS_CNI_Policy               = "node"
    AmazonEC2ContainerRegistryPullOnly = "node"
  }

  gateway_account = local.gateway_values.gateway.backend.worker.extraPodConfig.serviceAccountName

  job_accounts = toset(concat(
    flatten([for release in var.releases : [release, "${release}-worker"]]),
    [for _ in local.gateways : local.gateway_account],
  ))
}

resource "aws_iam_role" "this" {
  for_each = local.trusted_services
  name     = "${var.name}-${each.key}"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = each.value }
      Action    = ["sts:AssumeRole", "sts:TagSession"]
    }]
  })
}

resource "aws_iam_role_policy_attachment" "managed" {
  for_each   = local.managed_policies
  role       = aws_iam_role.this[each.value].name
  policy_arn = "${local.arn}:iam::aws:policy/${each.key}"
}

# Also for the people who run jobs through the Gateway, since their client plans and publishes.
resource "aws_iam_policy" "job" {
  name   = "${var.name}-job"
  policy = templatefile("${path.module}/policies/job.json", { bucket = aws_s3_bucket.this.arn })
}

# The catalog and the maps hold no sample location. Everything else in an output may.
resource "aws_iam_policy" "consumer" {
  name   = "${var.name}-consumer"
  policy = templatefile("${path.module}/policies/consumer.json", { bucket = aws_s3_bucket.this.arn })
}

resource "aws_iam_role_policy_attachment" "job" {
  role       = aws_iam_role.this["job"].name
  policy_arn = aws_iam_policy.job.arn
}

resource "aws_iam_role_policy" "input_buckets" {
  count = length(var.input_buckets) > 0 ? 1 : 0
  name  = "input-buckets"
  role  = aws_iam_role.this["job"].name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["s3:GetObject", "s3:ListBucket"]
      Resource = flatten([for name in var.input_buckets : ["${local.arn}:s3:::${name}", "${local.arn}:s3:::${name}/*"]])
    }]
  })
}

resource "aws_eks_pod_identity_association" "job" {
  for_each        = local.job_accounts
  cluster_name    = aws_eks_cluster.this.name
  namespace       = var.name
  service_account = each.key
  role_arn        = aws_iam_role.this["job"].arn
}

resource "aws_iam_role_policy" "autoscaler" {
  name = "autoscaler"
  role = aws_iam_role.this["autoscaler"].name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect = "Allow"
        Action = [
          "autoscaling:DescribeAutoScalingGroups",
          "autoscaling:DescribeAutoScalingInstances",
          "autoscaling:DescribeLaunchConfigurations",
          "autoscaling:DescribeScalingActivities",
          "autoscaling:DescribeTags",
          "ec2:DescribeImages",
          "ec2:DescribeInstanceTypes",
          "ec2:DescribeLaunchTemplateVersions",
          "ec2:GetInstanceTypesFromInstanceRequirements",
          "eks:DescribeNodegroup",
        ]
        Resource = "*"
      },
      {
        Effect    = "Allow"
        Action    = ["autoscaling:SetDesiredCapacity", "autoscaling:TerminateInstanceInAutoScalingGroup"]
        Resource  = "*"
        Condition = { StringEquals = { "aws:ResourceTag/k8s.io/cluster-autoscaler/${var.name}" = "owned" } }
      },
    ]
  })
}

resource "aws_eks_pod_identity_association" "autoscaler" {
  cluster_name    = aws_eks_cluster.this.name
  namespace       = "kube-system"
  service_account = "cluster-autoscaler"
  role_arn        = aws_iam_role.this["autoscaler"].arn
}
