output "outputs_url" {
  description = "A job's output is a folder under this."
  value       = "s3://${aws_s3_bucket.this.bucket}/outputs"
}

output "kubeconfig_command" {
  description = "Points kubectl and helm at the cluster."
  value       = "aws eks update-kubeconfig --region ${var.region} --name ${aws_eks_cluster.this.name}"
}

output "chart_values" {
  description = "Values for deploy/chart that put workers on their own nodes."
  value = yamlencode({
    image         = var.image
    env           = local.environment
    workers       = { nodeSelector = local.worker_label }
    networkPolicy = { operatorNamespace = helm_release.operator.namespace }
  })
}

output "job_policy_arn" {
  description = "Attach it to those who run jobs through the Gateway."
  value       = aws_iam_policy.job.arn
}

output "consumer_policy_arn" {
  description = "Attach it to those who may read the maps, but not the samples."
  value       = aws_iam_policy.consumer.arn
}
